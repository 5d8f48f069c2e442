// Takes arrays out of NumPy's .npz files, which are zip archives.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/sets/bytes.h"

namespace covey::io {

/// The names of its .npy files, in the archive's order.
std::vector<std::string> npz_members(const std::filesystem::path& archive);

/// One of them. It may stop short once it has `enough` bytes.
Bytes read_npz_member(const std::filesystem::path& archive, const std::string& member,
                      std::int64_t enough);

}  // namespace covey::io
