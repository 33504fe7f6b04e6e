/* Start and exit, and nothing else. */
int main(void)
{
	return 0;
}
