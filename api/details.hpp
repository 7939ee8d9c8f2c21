// The structs of <fabtopo/details.h>, with the storage that they point into.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include <fabtopo/details.h>

namespace ft {

struct PublishedDetails {
    std::vector<fabtopo_accelerator_details> accelerators;
    std::vector<fabtopo_nic_details> nics;
    std::deque<std::string> strings;
};

struct PublishedSplits {
    struct Entry {
        fabtopo_bottleneck bottleneck{};
        fabtopo_split split{};
    };

    std::vector<Entry> entries;  ///< By accelerator.
    std::deque<std::string> strings;
};

struct PublishedExplanation {
    std::string text;
    std::vector<std::string> remarks;  ///< By NIC.
};

}  // namespace ft
