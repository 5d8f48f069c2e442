// What tasks share in reading files: their requests to the readers, and lists from settings.
#pragma once

#include <string>
#include <vector>

#include "engine/tasks/task.h"
#include "io/sets/sets.h"

namespace covey::engine {

Key target_column_key();
/// data.header and data.decimal, for a task that reads tables, and what they say.
Key header_key();
Key decimal_key();
io::TableFormat table_format(const ResolvedSpec& spec);

io::SetRequest set_request(const ReadRequest& request, const ResolvedSpec& spec);

/// Lends a reader the runtime's threads and callbacks.
io::Services services_of(Runtime& runtime);

/// What messages call the data.
std::string source_of(const ReadRequest& request);

/// A list, or one value as a list of one.
std::vector<double> reals_of(const Value& value);
std::vector<std::string> texts_of(const Value& value);

}  // namespace covey::engine
