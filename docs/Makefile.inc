dist_doc_DATA += \
	docs/architecture.md \
	docs/cache.md \
	docs/cluster.md \
	docs/glossary.md \
	docs/grouping.md \
	docs/hardware.md \
	docs/inputs.md \
	docs/install.md \
	docs/json.md \
	docs/memory.md \
	docs/mixed.svg \
	docs/nixl.md \
	docs/operator.md \
	docs/pairing.md \
	docs/performance.md \
	docs/python.md \
	docs/recipes.md \
	docs/registration.md \
	docs/snapshot.md \
	docs/survey.md \
	docs/testing.md \
	docs/transfer.md
