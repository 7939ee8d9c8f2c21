CORE_UNITS += core/survey/CORE.unity.cpp
CORE_FILES += \
	core/survey/channel.cpp core/survey/channel.hpp \
	core/survey/contacts.cpp core/survey/contacts.hpp \
	core/survey/disjoint_sets.hpp \
	core/survey/measuring.cpp core/survey/measuring.hpp \
	core/survey/meeting.cpp core/survey/meeting.hpp \
	core/survey/networks.cpp core/survey/networks.hpp \
	core/survey/observations.hpp \
	core/survey/parties.hpp \
	core/survey/rate_verdict.cpp core/survey/rate_verdict.hpp \
	core/survey/reach_verdict.cpp core/survey/reach_verdict.hpp \
	core/survey/rounds.cpp core/survey/rounds.hpp \
	core/survey/station.cpp core/survey/station.hpp \
	core/survey/steps.hpp \
	core/survey/stream_channel.cpp core/survey/stream_channel.hpp \
	core/survey/twins.hpp \
	core/survey/two_hosts.cpp core/survey/two_hosts.hpp \
	core/survey/verdict.cpp core/survey/verdict.hpp \
	core/survey/verdict_json.cpp core/survey/verdict_json.hpp \
	core/survey/wire.hpp
