// Reads run.json back.
#pragma once

#include <covey/value.h>

#include <filesystem>

namespace covey::io {

/// Of the run folder as a whole. run.json states it.
inline constexpr int kRunFolderFormat = 1;

/// The fields of the folder's run.json, under keys such as "seconds.train". Throws DamagedFile if
/// it is no JSON object, and InputError if it cannot be read or is of a newer format.
Settings read_run_file(const std::filesystem::path& folder);

/// Empty if there is no such field.
const Value& field_of(const Settings& fields, std::string_view key);

}  // namespace covey::io
