// report.html: one page that needs no other file, no network and no script.
#pragma once

#include <string>
#include <string_view>

#include "io/report/record.h"

namespace covey::io::report {

/// `program` is what the page's commands call.
std::string format_page(const RunRecord& run, std::string_view program);

}  // namespace covey::io::report
