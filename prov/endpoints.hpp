#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <rdma/fi_endpoint.h>

namespace ft::prov {

/// Stands for all the endpoints of a domain, since a program's fi_mr_reg() names none. An option
/// that the library sets on this reaches each of them after its fi_enable(), also those that are
/// opened later.
class Endpoints {
public:
    Endpoints();
    Endpoints(const Endpoints&) = delete;
    Endpoints& operator=(const Endpoints&) = delete;
    ~Endpoints() = default;

    /// What the library is given. It answers only fi_setopt(), and keeps one option that is a bool.
    [[nodiscard]] fid_ep* as_one() noexcept { return &as_one_; }

    /// Takes over the new endpoint's fi_enable() and fi_close().
    static void watch(const std::shared_ptr<Endpoints>& all, fid_ep& endpoint);

private:
    struct Option {
        int level;
        int name;
        bool value;

        int set_on(fid* endpoint) const;
    };
    struct Watched;

    int set(const Option& option);
    void add(fid* endpoint);
    /// Gives whether it was there.
    bool remove(fid* endpoint);

    fi_ops_ep ops_{};
    fid_ep as_one_{};
    std::mutex mutex_;  // guards the next two
    std::vector<fid*> enabled_;
    std::optional<Option> option_;
};

}  // namespace ft::prov
