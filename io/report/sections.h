// The parts of the page, from its top down. Each is empty if the run has nothing for it.
#pragma once

#include <string_view>

#include "io/report/html.h"
#include "io/report/record.h"

namespace covey::io::report {

/// The figures, the best settings, and the commands that use the model.
Html answer_part(const RunRecord& run, std::string_view program);

/// All that the findings hold. The next two are parts of it.
Html findings_part(const RunRecord& run);
Html logo_list(const Findings& findings);
Html confusion_cards(const Findings& findings);

Html trials_part(const RunRecord& run);
Html curves_part(const RunRecord& run);
/// The score against each key that varies.
Html effects_part(const RunRecord& run);
Html time_part(const RunRecord& run);

std::string_view style_sheet();
std::string_view sorting_script();

}  // namespace covey::io::report
