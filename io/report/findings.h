// What a report shows that takes the model and the data to find, and the file that keeps it.
#pragma once

#include <covey/boxes.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io::report {

inline constexpr std::string_view kFindingsFile = "checkpoints/findings.json";

using Point = std::array<double, 2>;

struct Logo {
  std::string name{};
  double importance = 0;  ///< Negative for a motif that lowers the score.
  std::int64_t sites = 0;
  std::vector<std::array<double, 4>> columns{};  ///< The probabilities of A, C, G and T.
};

/// So many rows of one class were given another, or their own.
struct Confusion {
  std::int64_t truth = 0;
  std::int64_t predicted = 0;
  std::int64_t rows = 0;
};

// Pictures are data: URLs.

struct Denoised {
  std::string name{};
  std::string noisy{};
  std::string denoised{};
  std::string clean{};
  double noisy_psnr = 0;
  double denoised_psnr = 0;
};

struct Detected {
  std::string name{};
  std::string picture{};  ///< To be stretched over the source's size, which the boxes are in.
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::vector<Box> found{};
  std::vector<Box> truth{};
};

/// Each task fills the parts that suit it.
struct Findings {
  std::string model{};     ///< "ensemble.covey", "best.covey", or a member's id.
  std::string split{};     ///< "test" or "valid".
  std::int64_t rows = 0;   ///< The sample that the figures are of ...
  std::int64_t total = 0;  ///< ... and the rows that it was drawn from.
  bool shuffles = false;   ///< Whether the negatives are shuffles of the positives.
  bool rna = false;
  std::vector<std::string> classes{};

  std::vector<Logo> motifs{};    ///< The most important first.
  std::vector<Point> roc{};      ///< False and true positive rates.
  std::vector<Point> scatter{};  ///< Targets and predictions.
  std::vector<Confusion> confusion{};
  std::vector<Denoised> denoised{};
  std::vector<Detected> detected{};
};

std::string format_findings(const Findings& findings);

/// Throws InputError if the file is damaged, or of a later format.
Findings read_findings(const std::filesystem::path& file);

}  // namespace covey::io::report
