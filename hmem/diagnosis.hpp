#pragma once

#include <string>

#include "hmem/classify.hpp"

namespace ft {

/// The cause of a failed fi_mr_regattr, and its cure. `code` is positive. `dmabuf_failure` says why
/// a dma-buf was of no help, and is empty if none was tried.
std::string diagnose(const Range& range, int code, const std::string& dmabuf_failure);

}  // namespace ft
