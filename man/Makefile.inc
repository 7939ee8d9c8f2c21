dist_man_MANS += \
	man/fabtopo-capture.1 \
	man/fabtopo-cluster.1 \
	man/fabtopo-diff.1 \
	man/fabtopo-doctor.1 \
	man/fabtopo-draw.1 \
	man/fabtopo-export.1 \
	man/fabtopo-fleet.1 \
	man/fabtopo-run.1 \
	man/fabtopo-survey.1 \
	man/fabtopo.1 \
	man/fabtopo.3 \
	man/fabtopo.7 \
	man/fi_fabtopo.7
