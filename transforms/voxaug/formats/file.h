#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>

#include "voxaug/formats/bytes.h"

// Errors here give the cause alone. Callers put the name of the file in front.

namespace voxaug::detail {

/// The whole of a regular file, or its start if it has more than `most` bytes.
Bytes read_file(const std::filesystem::path& path,
                std::size_t most = std::numeric_limits<std::size_t>::max());

bool is_folder(const std::filesystem::path& path);

/// Changes only the letters of ASCII, for comparing the endings of names.
std::string lower_case(std::string text);

/// Replaces the file in one step, so that nobody sees it half written. It holds `contents` and then
/// `more`.
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents,
                std::span<const std::byte> more = {});

/// The same for a header and the file of its voxels.
void write_pair(const std::filesystem::path& header_path, std::span<const std::byte> header,
                const std::filesystem::path& voxels_path, std::span<const std::byte> voxels);

}  // namespace voxaug::detail
