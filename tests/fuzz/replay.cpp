// Stands in for libFuzzer: gives a target each input of a corpus file. README.md has the format.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace {

std::vector<std::uint8_t> unescape(const std::string& line) {
    std::vector<std::uint8_t> bytes;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line[at] != '\\') {
            bytes.push_back(line[at]);
        } else if (line.at(++at) == 'x') {
            bytes.push_back(std::stoi(line.substr(at + 1, 2), nullptr, 16));
            at += 2;
        } else {
            bytes.push_back(line[at] == 'n' ? '\n' : line[at]);
        }
    }
    bytes.shrink_to_fit(); // So that ASan sees a read past the end.
    return bytes;
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): one that escapes is a finding.
    std::ifstream corpus{argc == 2 ? argv[1] : ""};
    int inputs = 0;
    for (std::string line; std::getline(corpus, line);) {
        if (!line.empty() && !line.starts_with('#')) {
            std::cerr << "input " << ++inputs << ": " << line << '\n';
            const std::vector<std::uint8_t> bytes = unescape(line);
            LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
        }
    }
    if (inputs == 0) {
        std::cerr << "expected one argument: a corpus file with at least one input\n";
    }
    return inputs == 0 ? 1 : 0;
}
