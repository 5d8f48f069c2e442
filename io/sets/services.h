// What the readers of sets share in dealing with their caller.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/sets/sets.h"

namespace covey::io {

/// With each absent callback replaced by one that does nothing, or loops on this thread. The
/// readers behind sets.h take only such services.
Services with_defaults(Services services);

/// Calls `body(begin, end)` for pieces of [0, count) on all threads, and reports progress.
void for_pieces(const Services& services, const char* phase, std::int64_t count,
                const std::function<void(std::int64_t begin, std::int64_t end)>& body);

/// Such as "1 image" and "2 images".
std::string count_of(std::int64_t count, std::string_view noun);

/// Such as "a, b, c and 4 more".
std::string short_listing(std::vector<std::string> names);

}  // namespace covey::io
