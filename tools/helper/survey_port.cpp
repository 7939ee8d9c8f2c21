#include "tools/helper/survey_port.hpp"

#include "topo/base/error.hpp"
#include "topo/system/pcie_links.hpp"

namespace ft::helper {

SurveyPort::SurveyPort(const Topology& topology, const Runtimes& runtimes, NicId id,
                       std::optional<AcceleratorId> accelerator, std::chrono::milliseconds patience)
    : buffers_(topology, runtimes, accelerator),
      domain_(OpenDomain::on_rail(topology, id, buffers_.on_device())),
      queue_(domain_, is_ip_only(topology.plan.nics[id].provider)),
      endpoint_(domain_, queue_),
      source_(runtimes, buffers_.buffers().source, domain_, endpoint_, FI_REMOTE_READ),
      sink_(runtimes, buffers_.buffers().sink, domain_, endpoint_, FI_READ),
      reader_(runtimes, endpoint_, queue_, sink_, patience) {
    const Source own = source_.as_source(FI_ADDR_UNSPEC);
    address_ = {.endpoint = endpoint_.name(),
                .memory = own.address,
                .key = own.key,
                .seed = own.seed,
                .why_host_memory = buffers_.why_on_host()};
    if (buffers_.on_device()) {
        address_.accelerator = topology.machine.accelerators[accelerator.value()].pci.text();
        if (endpoint_.stages_device_memory())
            address_.why_host_memory = "libfabric copies it through the host's";
    }
    if (!is_ip_only(topology.plan.nics[id].provider)) return;
    address_.interface = topology.machine.nics[id].netdev;
    try {
        address_.datagram_port = datagrams_.emplace(address_.endpoint, address_.interface).number();
    } catch (const Error& error) {
        if (error.code() != EPERM) throw;  // the leader does without datagrams if none arrives
    }
}

void SurveyPort::start(const std::vector<survey::Address>& peers) {
    for (const survey::Address& peer : peers) {
        std::optional<Source>& source = sources_.emplace_back();
        try {
            if (peer.fault.empty())
                source = {endpoint_.introduce(peer.endpoint), peer.memory, peer.key, peer.seed};
        } catch (const Error&) {
            // An address of another family or network is one that this port does not reach.
        }
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void SurveyPort::serve(const std::stop_token& stop) {
    constexpr int idle_ms = 20;
    while (!stop.stop_requested()) {
        std::packaged_task<void()> work;
        {
            const std::lock_guard lock(mutex_);
            work = std::move(work_);
        }
        try {
            work.valid() ? work() : static_cast<void>(queue_.wait(idle_ms));
        } catch (const Error&) {
            // A broken queue fails this port's next work too.
            std::this_thread::sleep_for(std::chrono::milliseconds(idle_ms));
        }
    }
}

template <typename Work>
auto SurveyPort::hand_over(Work work) {
    std::packaged_task<decltype(work())()> task(std::move(work));
    auto result = task.get_future();
    const std::lock_guard lock(mutex_);
    work_ = std::packaged_task<void()>(std::move(task));
    return result;
}

std::future<std::vector<std::size_t>> SurveyPort::reach(std::vector<std::size_t> peers) {
    std::erase_if(peers, [&](std::size_t peer) { return !sources_.at(peer); });
    return hand_over([this, peers] {
        std::vector<Source> sources;
        for (const std::size_t peer : peers) sources.push_back(sources_[peer].value());
        const std::vector<bool> worked = reader_.reach(sources);
        std::vector<std::size_t> met;
        for (std::size_t at = 0; at < peers.size(); ++at) {
            if (worked[at]) met.push_back(peers[at]);
        }
        return met;
    });
}

std::future<survey::Reading> SurveyPort::read_from(std::size_t peer) {
    return hand_over([this, source = sources_.at(peer)] {
        survey::Reading reading;
        const auto read_link = [&] {
            if (address_.accelerator.empty()) return;
            reading.accelerator_link = read_pcie_link(
                Sysfs::from_environment().root() / "bus/pci/devices" / address_.accelerator,
                "current");
        };
        try {
            if (!source) throw Error(EADDRNOTAVAIL, "libfabric does not take the peer's address");
            const Rate rate = reader_.measure(*source, read_link);
            reading.gbps = rate.gbps;
            reading.bytes = rate.bytes;
        } catch (const Error& error) {
            reading.failure = error.what();
            reading.is_corrupt = error.code() == EBADMSG;
        }
        return reading;
    });
}

}  // namespace ft::helper
