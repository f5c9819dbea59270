// Input for the C++ compiler benchmark: a short file that instantiates many templates.
#include <algorithm>
#include <format>
#include <future>
#include <map>
#include <ranges>
#include <regex>

std::string most_common_words(const std::string &text) {
  static const std::regex word("[a-z]+");
  std::map<std::string, int> counts;
  for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) ++counts[match->str()];
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::async([&] { std::ranges::stable_sort(ranked, std::greater{}, &decltype(ranked)::value_type::second); }).get();
  std::string report;
  for (const auto &[name, count] : ranked | std::views::take(10)) report += std::format("{:>12} {}\n", name, count);
  return report;
}
