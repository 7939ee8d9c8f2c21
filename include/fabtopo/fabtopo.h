/*
 * fabtopo: which NICs should carry a buffer, and how is it registered with them?
 *
 * Functions that return int give 0, or a negative FI_E* code and a message in
 * fabtopo_last_error(). After a failure, outputs that are pointers are NULL.
 *
 * Where a struct that the caller allocates starts with `size`, zero it and set that member. The
 * library accepts the size of every release, and writes only the members that it knows. A struct
 * that the library points to may gain members at the end, so never allocate one or step through an
 * array of them. Enums may gain values.
 *
 * No function is a cancellation point, nor is a callback while it runs. A child that is forked at
 * any moment can open a topology; fabtopo(3) has the details and the exceptions.
 *
 * Bandwidths are in bits per second, in one direction, and 0 where unknown.
 */
#ifndef FABTOPO_FABTOPO_H
#define FABTOPO_FABTOPO_H

#include <fabtopo/cluster.h>
#include <fabtopo/details.h>
#include <fabtopo/links.h>
#include <fabtopo/memory.h>
#include <fabtopo/pairing.h>
#include <fabtopo/process.h>
#include <fabtopo/reports.h>
#include <fabtopo/stripe.h>
#include <fabtopo/topology.h>
#include <fabtopo/transfer.h>

#endif
