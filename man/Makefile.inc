dist_man_MANS += man/fabtopo.1 man/fabtopo.3 man/fabtopo.7
