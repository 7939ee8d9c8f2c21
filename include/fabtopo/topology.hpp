// RAII over <fabtopo/topology.h>, <fabtopo/details.h> and <fabtopo/links.h>, whose comments are
// the reference. C++17.
#ifndef FABTOPO_TOPOLOGY_HPP
#define FABTOPO_TOPOLOGY_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <vector>

#include <fabtopo/details.h>
#include <fabtopo/links.h>
#include <fabtopo/topology.h>

namespace fabtopo_cxx {

using Accelerator = fabtopo_accelerator;
using Nic = fabtopo_nic;
using NumaNode = fabtopo_numa_node;
using Route = fabtopo_route;
using Split = fabtopo_split;
using AcceleratorDetails = fabtopo_accelerator_details;
using NicDetails = fabtopo_nic_details;

// What a failed call throws.
class Error : public std::runtime_error {
public:
    explicit Error(int code) : std::runtime_error(fabtopo_last_error()), code_(code) {}

    // A negative FI_E* code.
    [[nodiscard]] int code() const noexcept { return code_; }

private:
    int code_;
};

struct Options : fabtopo_options {
    Options() : fabtopo_options() { size = sizeof(fabtopo_options); }
};

// A view of items that a Topology owns, for indexing and range-for.
template <typename Item, typename Source>
class View {
public:
    using Getter = const Item* (*)(const Source*, std::size_t);

    class Iterator;

    View(const Source* source, Getter getter, std::size_t size) noexcept
        : source_(source), get_(getter), size_(size) {}

    // For the C functions.
    [[nodiscard]] const Source* get() const noexcept { return source_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
    const Item& operator[](std::size_t index) const noexcept { return *get_(source_, index); }
    [[nodiscard]] Iterator begin() const noexcept { return {*this, 0}; }
    [[nodiscard]] Iterator end() const noexcept { return {*this, size_}; }

private:
    const Source* source_;
    Getter get_;
    std::size_t size_;
};

template <typename Item, typename Source>
class View<Item, Source>::Iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Item;
    using difference_type = std::ptrdiff_t;
    using pointer = const Item*;
    using reference = const Item&;

    Iterator(const View& view, std::size_t index) noexcept : view_(view), index_(index) {}

    reference operator*() const noexcept { return view_[index_]; }
    pointer operator->() const noexcept { return &view_[index_]; }
    Iterator& operator++() noexcept {
        ++index_;
        return *this;
    }
    Iterator operator++(int) noexcept { return {view_, index_++}; }
    bool operator==(const Iterator& other) const noexcept { return index_ == other.index_; }
    bool operator!=(const Iterator& other) const noexcept { return index_ != other.index_; }

private:
    View view_;
    std::size_t index_;
};

using Rails = View<Nic, fabtopo_rails>;

namespace detail {

inline void check(int status) {
    if (status != 0) throw Error(status);
}

// Calls a C function whose last parameter is its result.
template <typename Result, typename Function, typename... Args>
Result call(Function function, Args... args) {
    Result result{};
    check(function(args..., &result));
    return result;
}

// Calls a C function whose last parameters are an array and its length, which it shortens.
template <typename Item, typename Function, typename... Args>
std::vector<Item> list_of(std::size_t room, Function function, Args... args) {
    std::vector<Item> items(room);
    check(function(args..., items.data(), &room));
    return {items.data(), items.data() + room};
}

inline Rails view_of(const fabtopo_rails* rails) noexcept {
    return {rails,
            [](const fabtopo_rails* source, std::size_t index) { return source->nics[index]; },
            rails->count};
}

inline std::vector<const Nic*> pointers_to(const Rails& rails) {
    std::vector<const Nic*> nics;
    nics.reserve(rails.size());
    for (const Nic& nic : rails) nics.push_back(&nic);
    return nics;
}

}  // namespace detail

// A set of the caller's own, which can be passed wherever Rails are taken. Those Rails are a view
// of it, and hold until it changes.
class RailSet {
public:
    RailSet() = default;
    RailSet(std::initializer_list<const Nic*> nics) : nics_(nics) { refresh(); }
    explicit RailSet(const Rails& rails) : nics_(detail::pointers_to(rails)) { refresh(); }
    RailSet(const RailSet& other) : nics_(other.nics_) { refresh(); }
    RailSet& operator=(const RailSet& other) {
        if (this != &other) nics_ = other.nics_;
        refresh();
        return *this;
    }
    ~RailSet() = default;

    // At the end, unless the set has it.
    RailSet& add(const Nic& nic) {
        if (!contains(nic)) nics_.push_back(&nic);
        return refresh();
    }
    RailSet& remove(const Nic& nic) noexcept {
        nics_.erase(std::remove(nics_.begin(), nics_.end(), &nic), nics_.end());
        return refresh();
    }
    [[nodiscard]] bool contains(const Nic& nic) const noexcept {
        return std::find(nics_.begin(), nics_.end(), &nic) != nics_.end();
    }

    // For the C functions.
    [[nodiscard]] const fabtopo_rails* get() const noexcept { return &rails_; }
    [[nodiscard]] Rails view() const noexcept { return detail::view_of(get()); }
    operator Rails() const noexcept { return view(); }

private:
    RailSet& refresh() noexcept {
        rails_ = {nics_.size(), nics_.data()};
        return *this;
    }

    std::vector<const Nic*> nics_;
    fabtopo_rails rails_{};
};

class Topology {
public:
    explicit Topology(const Options& options = {})
        : handle_(detail::call<fabtopo*>(fabtopo_open, &options)) {}

    // For the C functions.
    [[nodiscard]] const fabtopo* get() const noexcept { return handle_.get(); }

    [[nodiscard]] bool is_current() const {
        return detail::call<int>(fabtopo_is_current, get()) != 0;
    }

    // Null if no NIC is usable.
    [[nodiscard]] const char* provider() const noexcept { return fabtopo_provider(get()); }
    // Null past the last one.
    [[nodiscard]] const char* warning(std::size_t index) const noexcept {
        return fabtopo_warning(get(), index);
    }

    [[nodiscard]] View<Accelerator, fabtopo> accelerators() const noexcept {
        return {get(), fabtopo_accelerator_at, fabtopo_accelerator_count(get())};
    }
    [[nodiscard]] View<Nic, fabtopo> nics() const noexcept {
        return {get(), fabtopo_nic_at, fabtopo_nic_count(get())};
    }
    [[nodiscard]] View<NumaNode, fabtopo> numa_nodes() const noexcept {
        return {get(), fabtopo_numa_node_at, fabtopo_numa_node_count(get())};
    }
    [[nodiscard]] std::size_t count(fabtopo_vendor vendor) const noexcept {
        return fabtopo_vendor_count(get(), vendor);
    }

    [[nodiscard]] const Accelerator& accelerator(const char* name) const {
        return *detail::call<const Accelerator*>(fabtopo_accelerator_by_name, get(), name);
    }
    [[nodiscard]] const Nic& nic(const char* name) const {
        return *detail::call<const Nic*>(fabtopo_nic_by_name, get(), name);
    }
    [[nodiscard]] const char* domain(const Nic& nic, fi_ep_type type) const {
        return detail::call<const char*>(fabtopo_nic_domain, get(), &nic, type);
    }

    [[nodiscard]] Rails rails(const char* pci, fabtopo_scope scope = FABTOPO_SHARE) const {
        return detail::view_of(
            detail::call<const fabtopo_rails*>(fabtopo_rails_by_pci, get(), pci, scope));
    }
    [[nodiscard]] Rails rails(const Accelerator& accelerator,
                              fabtopo_scope scope = FABTOPO_SHARE) const {
        return detail::view_of(detail::call<const fabtopo_rails*>(fabtopo_rails_by_accelerator,
                                                                  get(), &accelerator, scope));
    }
    [[nodiscard]] Rails host_rails(int numa, fabtopo_scope scope = FABTOPO_SHARE) const {
        return detail::view_of(
            detail::call<const fabtopo_rails*>(fabtopo_rails_by_numa, get(), numa, scope));
    }

    [[nodiscard]] fabtopo_path path(const Accelerator& accelerator, const Nic& nic) const {
        return detail::call<fabtopo_path>(fabtopo_path_from_accelerator, get(), &accelerator, &nic);
    }
    [[nodiscard]] fabtopo_path host_path(int numa, const Nic& nic) const {
        return detail::call<fabtopo_path>(fabtopo_path_from_numa, get(), numa, &nic);
    }

    // In bits per second; 0 if unknown.
    [[nodiscard]] std::uint64_t rate(const Accelerator& accelerator, const Rails& rails) const {
        return detail::call<std::uint64_t>(fabtopo_rate_from_accelerator, get(), &accelerator,
                                           rails.get());
    }
    [[nodiscard]] std::uint64_t host_rate(int numa, const Rails& rails) const {
        return detail::call<std::uint64_t>(fabtopo_rate_from_numa, get(), numa, rails.get());
    }
    [[nodiscard]] const Split& split(const Accelerator& accelerator) const {
        return *detail::call<const Split*>(fabtopo_split_by_accelerator, get(), &accelerator);
    }

    [[nodiscard]] const AcceleratorDetails& details(const Accelerator& accelerator) const {
        return *detail::call<const AcceleratorDetails*>(fabtopo_describe_accelerator, get(),
                                                        &accelerator);
    }
    [[nodiscard]] const NicDetails& details(const Nic& nic) const {
        return *detail::call<const NicDetails*>(fabtopo_describe_nic, get(), &nic);
    }
    [[nodiscard]] std::vector<int> cpus(const Accelerator& accelerator,
                                        fabtopo_scope scope = FABTOPO_SHARE) const {
        return detail::list_of<int>(FABTOPO_CPUS_MAX, fabtopo_cpus, get(), &accelerator, nullptr,
                                    scope);
    }
    [[nodiscard]] std::vector<int> cpus(const Nic& nic) const {
        return detail::list_of<int>(FABTOPO_CPUS_MAX, fabtopo_cpus, get(), nullptr, &nic,
                                    FABTOPO_CLOSEST);
    }
    [[nodiscard]] const char* explain(const Accelerator& accelerator,
                                      const Nic* nic = nullptr) const {
        return detail::call<const char*>(fabtopo_explain, get(), &accelerator, nic);
    }

    [[nodiscard]] const Route& route(const Accelerator& from, const Accelerator& to) const {
        return *detail::call<const Route*>(fabtopo_route_between, get(), &from, &to);
    }

private:
    struct Close {
        void operator()(fabtopo* handle) const noexcept { fabtopo_close(handle); }
    };

    std::unique_ptr<fabtopo, Close> handle_;
};

}  // namespace fabtopo_cxx

#endif
