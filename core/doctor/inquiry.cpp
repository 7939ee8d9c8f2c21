#include "core/doctor/inquiry.hpp"

#include <optional>

#include "topo/formats/machine_bytes.hpp"
#include "topo/load/helper.hpp"
#include "topo/load/helper_process.hpp"

namespace ft::doctor {

std::vector<Reply> ask_each(const Topology& topology, const std::vector<Inquiry>& inquiries,
                            std::chrono::milliseconds limit) {
    constexpr int most_deaths = 3;
    const auto& fabric = topology.plan.fabric;
    const helper::Fields subject{machine_to_bytes(topology.machine),
                                 name_of(fabric ? fabric->provider : Provider::tcp)};
    std::vector<Reply> replies;
    std::optional<helper::Process> process;
    for (int deaths = 0; deaths < most_deaths && replies.size() < inquiries.size();) {
        const auto& [topic, own_fields] = inquiries[replies.size()];
        helper::Fields fields = subject;
        fields.insert(fields.end(), own_fields.begin(), own_fields.end());
        try {
            if (!process) process.emplace(helper::program_path());
            const helper::Question question = helper::question_about(topic, fields);
            replies.push_back({Reply::Kind::answer, process->ask(question, limit)});
        } catch (const helper::CannotStart& refusal) {
            replies.resize(
                inquiries.size(),
                {.kind = Reply::Kind::no_helper,
                 .why_none = fmt::format("cannot start the helper process ({})", refusal.what())});
        } catch (const Error& error) {
            replies.push_back({Reply::Kind::failure, {}, error.what(), error.code()});
            if (process && process->is_running()) continue;
            replies.back().kind = Reply::Kind::death;
            process.reset();
            ++deaths;
        }
    }
    replies.resize(inquiries.size(),
                   {.why_none = "it was not tried, after three others hung or crashed"});
    return replies;
}

}  // namespace ft::doctor
