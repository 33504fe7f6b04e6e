/* The program replaces malloc with an instrumented allocator that is not
 * reentrant. A hook that allocates would enter it a second time. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

struct node {
	struct node *next;
};

NOINLINE static struct node *push(struct node *head)
{
	struct node *node = malloc(sizeof *node);
	node->next = head;
	return node;
}

NOINLINE static long drain(struct node *head)
{
	long count = 0;
	for (struct node *next; head; head = next, count++) {
		next = head->next;
		free(head);
	}
	return count;
}

int main(void)
{
	struct node *head = NULL;
	for (int i = 0; i < 100000; i++)
		head = push(head);
	printf("%ld\n", drain(head));
	return 0;
}
