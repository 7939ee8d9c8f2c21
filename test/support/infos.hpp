#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include <rdma/fabric.h>

namespace ft::test {

/// A list such as a caller's fi_getinfo() gives. Entries are as sparse as the API allows.
class Infos {
public:
    struct Entry {
        std::string provider;
        std::string domain;
        fi_ep_type type = FI_EP_RDM;
        std::string pci{};
        std::size_t gbps = 0;
        fi_link_state state = FI_LINK_UNKNOWN;
        std::string device_name{};
    };

    Infos& add(Entry entry);
    [[nodiscard]] const fi_info* list() const { return &stored_.front().info; }

private:
    struct Stored {
        Entry entry;
        fi_info info{};
        fi_fabric_attr fabric{};
        fi_domain_attr domain{};
        fi_ep_attr endpoint{};
        fid_nic nic{};
        fi_bus_attr bus{};
        fi_link_attr link{};
        fi_device_attr device{};
    };

    std::deque<Stored> stored_;
};

}  // namespace ft::test
