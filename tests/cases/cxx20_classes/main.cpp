// Ordinary C++20 with std::string and virtual calls. The hooks take the address
// of inline library functions that have no symbol, which can break the link.
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#define NOINLINE __attribute__((noinline))

namespace ui
{

struct Widget {
	virtual ~Widget() = default;
	virtual void draw(std::string &out) const = 0;
};

NOINLINE void pad(std::string &out, int width)
{
	out.append(width, ' ');
}

struct Label : Widget {
	NOINLINE void draw(std::string &out) const override
	{
		pad(out, 2);
		out += "label";
	}
};

struct Button : Widget {
	NOINLINE void draw(std::string &out) const override
	{
		pad(out, 4);
		out += "button";
	}
};

NOINLINE std::size_t render(const std::vector<std::unique_ptr<Widget>> &widgets)
{
	std::string out(20, '-');
	for (const auto &widget : widgets)
		widget->draw(out);
	return out.size();
}

} // namespace ui

int main()
{
	std::vector<std::unique_ptr<ui::Widget>> widgets;
	for (int i = 0; i < 6; i++)
		widgets.push_back(std::make_unique<ui::Label>());
	for (int i = 0; i < 4; i++)
		widgets.push_back(std::make_unique<ui::Button>());
	std::printf("%zu\n", ui::render(widgets));
	return 0;
}
