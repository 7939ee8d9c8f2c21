// RAII over <fabtopo/fabtopo.h>, whose comments are the reference. C++17.
//
// C's `struct fabtopo` has taken the plain name, so the namespace is fabtopo_cxx.
#ifndef FABTOPO_FABTOPO_HPP
#define FABTOPO_FABTOPO_HPP

#include <fabtopo/fabtopo.h>
#include <fabtopo/cluster.hpp>
#include <fabtopo/memory.hpp>
#include <fabtopo/pairing.hpp>
#include <fabtopo/reports.hpp>
#include <fabtopo/stripe.hpp>
#include <fabtopo/topology.hpp>
#include <fabtopo/transfer.hpp>

#endif
