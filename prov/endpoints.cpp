#include "prov/endpoints.hpp"

#include <utility>

#include "prov/module.hpp"
#include "prov/patch.hpp"

namespace ft::prov {

struct Endpoints::Watched {
    std::shared_ptr<Endpoints> all;
    fi_ops below{};

    static int control(fid* endpoint, int command, void* argument) {
        const Watched& own = Patches<Watched>::of(*endpoint);
        const int status = own.below.control(endpoint, command, argument);
        if (status != 0 || command != FI_ENABLE) return status;
        return guarded([&] {
            own.all->add(endpoint);
            return 0;
        });
    }

    static int close(fid* endpoint) {
        const Watched own = Patches<Watched>::of(*endpoint);  // the close ends the original
        return guarded([&] {
            const bool was_enabled = own.all->remove(endpoint);
            const int status = own.below.close(endpoint);
            if (status != 0 && was_enabled) own.all->add(endpoint);
            return status;
        });
    }
};

int Endpoints::Option::set_on(fid* endpoint) const {
    return fi_setopt(endpoint, level, name, &value, sizeof value);
}

Endpoints::Endpoints() {
    ops_.size = sizeof ops_;
    ops_.setopt = [](fid* self, int level, int name, const void* value, std::size_t size) {
        if (size != sizeof(bool)) return -FI_ENOPROTOOPT;
        return static_cast<Endpoints*>(self->context)
            ->set({level, name, *static_cast<const bool*>(value)});
    };
    as_one_.fid = {FI_CLASS_EP, this, nullptr};
    as_one_.ops = &ops_;
}

void Endpoints::watch(const std::shared_ptr<Endpoints>& all, fid_ep& endpoint) {
    Watched& watched = Patches<Watched>::add(endpoint.fid, {all});
    fi_ops& ops = *endpoint.fid.ops;  // its own copy by now
    watched.below.control = std::exchange(ops.control, Watched::control);
    watched.below.close = std::exchange(ops.close, Watched::close);
}

int Endpoints::set(const Option& option) {
    const std::lock_guard lock(mutex_);
    for (fid* const endpoint : enabled_) {
        if (const int status = option.set_on(endpoint)) return status;
    }
    option_ = option;
    return 0;
}

void Endpoints::add(fid* endpoint) {
    const std::lock_guard lock(mutex_);
    enabled_.push_back(endpoint);
    if (const int status = option_ ? option_->set_on(endpoint) : 0) {
        FI_WARN(&self(), FI_LOG_DOMAIN,
                "this endpoint will fail to move the VMM memory that is registered on its domain: "
                "%s; see `fabtopo doctor --probe`\n",
                fi_strerror(-status));
    }
}

bool Endpoints::remove(fid* endpoint) {
    const std::lock_guard lock(mutex_);
    return std::erase(enabled_, endpoint) != 0;
}

}  // namespace ft::prov
