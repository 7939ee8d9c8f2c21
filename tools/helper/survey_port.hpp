// One NIC that is open for a survey.
#pragma once

#include <future>
#include <mutex>
#include <thread>

#include "core/survey/steps.hpp"
#include "tools/helper/reader.hpp"
#include "tools/helper/sockets.hpp"

namespace ft::helper {

/// Its thread answers the peer's reads, and does the work that it is given.
class SurveyPort {
public:
    /// Throws an Error if the NIC cannot be opened with that accelerator's memory.
    SurveyPort(const Topology& topology, const Runtimes& runtimes, NicId id,
               std::optional<AcceleratorId> accelerator, std::chrono::milliseconds patience);

    [[nodiscard]] const survey::Address& address() const { return address_; }
    [[nodiscard]] const std::optional<DatagramPort>& datagrams() const { return datagrams_; }

    /// Learns the peer's ports, and starts the thread.
    void start(const std::vector<survey::Address>& peers);

    /// Those of the peer's ports that a small read reaches.
    std::future<std::vector<std::size_t>> reach(std::vector<std::size_t> peers);
    std::future<survey::Reading> read_from(std::size_t peer);

private:
    template <typename Work>
    auto hand_over(Work work);
    void serve(const std::stop_token& stop);

    BufferPair buffers_;
    OpenDomain domain_;
    CompletionQueue queue_;
    RdmEndpoint endpoint_;
    FilledBuffer source_;
    FilledBuffer sink_;
    Reader reader_;
    std::optional<DatagramPort> datagrams_;
    survey::Address address_;
    std::vector<std::optional<Source>> sources_;  // by the peer's port
    std::mutex mutex_;
    std::packaged_task<void()> work_;
    std::jthread thread_;
};

}  // namespace ft::helper
