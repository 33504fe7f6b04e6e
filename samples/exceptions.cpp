// What C++ exceptions cost. Two parsers reject the same fields, one by throwing and one by
// returning. The frames that a throw unwinds are still counted, and under their true callers.
#include <cstdio>
#include <stdexcept>

static const int FIELDS = 20000;

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static void reject()
{
	throw std::invalid_argument("not a digit");
}

static int parse_or_throw(char letter)
{
	if (!is_digit(letter))
		reject();
	return letter - '0';
}

static int parse_or_fail(char letter)
{
	return is_digit(letter) ? letter - '0' : -1;
}

static void skip_field(int &skipped)
{
	skipped++;
}

static int with_exceptions(const char *text)
{
	int skipped = 0;
	for (int i = 0; i < FIELDS; i++) {
		try {
			parse_or_throw(text[i % 4]);
		} catch (const std::invalid_argument &) {
			skip_field(skipped);
		}
	}
	return skipped;
}

static int with_error_codes(const char *text)
{
	int skipped = 0;
	for (int i = 0; i < FIELDS; i++)
		if (parse_or_fail(text[i % 4]) < 0)
			skip_field(skipped);
	return skipped;
}

int main()
{
	std::printf("skipped %d and %d fields\n", with_exceptions("12x4"),
	            with_error_codes("12x4"));
}
