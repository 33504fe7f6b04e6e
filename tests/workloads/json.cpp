// Template-heavy C++: `json ROUNDS`. Thirteen of every fourteen source-level calls are
// inlined away at -O2.
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char **argv)
{
	const int rounds = argc > 1 ? std::atoi(argv[1]) : 50;
	std::size_t total = 0;
	for (int r = 0; r < rounds; r++) {
		auto rows = nlohmann::json::array();
		for (int i = 0; i < 500; i++)
			rows.push_back(
			        {{"k", "key" + std::to_string(i * 7919 % 500)}, {"v", i * 1.5}});
		const auto text = rows.dump();
		total += nlohmann::json::parse(text).size() + text.size();
	}
	std::cout << total << "\n";
}
