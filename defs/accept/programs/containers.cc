#include <cstdio>
#include <string>
#include <vector>

// Its constructor must run before main.
std::vector<std::string> words{"o", "k"};

int main() { std::puts((words[0] + words[1]).c_str()); }
