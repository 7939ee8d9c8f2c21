EXTRA_DIST += test/guest
