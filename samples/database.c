/* A key-value store that got slower when it gained a checkpoint thread. No function became slower:
 * the clients now wait while the checkpoint holds the table's lock through a slow write. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
	CLIENTS = 4,
	REQUESTS = 400,
	SLOTS = 4096
};

static long table[SLOTS];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool closing;

static void kv_put(int key, long value)
{
	pthread_mutex_lock(&table_lock);
	table[key % SLOTS] = value;
	pthread_mutex_unlock(&table_lock);
}

static void await_request(void)
{
	usleep(200);
}

static void *client(void *unused)
{
	pthread_setname_np(pthread_self(), "client");
	for (int i = 0; i < REQUESTS; i++) {
		await_request();
		kv_put(i * 31, i);
	}
	return unused;
}

static void write_to_disk(const long *slots)
{
	(void)slots;
	usleep(30000); /* Stands for a slow disk. */
}

static void write_snapshot(void)
{
	pthread_mutex_lock(&table_lock);
	write_to_disk(table);
	pthread_mutex_unlock(&table_lock);
}

static void *checkpoint(void *unused)
{
	pthread_setname_np(pthread_self(), "checkpoint");
	while (!closing) {
		write_snapshot();
		usleep(10000);
	}
	return unused;
}

int main(void)
{
	pthread_t clients[CLIENTS], checkpointer;
	pthread_create(&checkpointer, NULL, checkpoint, NULL);
	for (int i = 0; i < CLIENTS; i++)
		pthread_create(&clients[i], NULL, client, NULL);
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(clients[i], NULL);
	closing = true;
	pthread_join(checkpointer, NULL);
	printf("served %d requests\n", CLIENTS * REQUESTS);
	return 0;
}
