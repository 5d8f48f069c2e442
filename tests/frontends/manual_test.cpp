// The manual: every covey command in its `sh` blocks runs, and every link leads somewhere.
//
// The README's commands run first, in a folder with the files that Manual::stock() makes. Each page
// then gets a copy of that folder, so it may use those files, the README's runs, and what it has
// made itself. A command is one line. It is left out only if can_run_here() says so.
#include <covey/image.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "workspace.h"

namespace covey::testing {
namespace {

/// Stands in for covey, and makes training small. A page's own options come after the sizes, and so
/// replace them, but before the length.
constexpr std::string_view kSmallCovey = R"(#!/bin/sh
[ "$1" = train ] || exec "$REAL_COVEY" "$@"
job=$2
shift 2
case $job in
  *deepbind* | sweep.toml | runs/first/*)
    sizes='sweep.trials=3 sweep.folds=2 sweep.refits=2 data.min_negatives=64' ;;
  *dncnn*) sizes='model.width=0.0625 data.patch=8' ;;
  *yolo*) sizes='model.width=0.0625 data.size=32' ;;
  *) sizes='model.width=0.0625 optimizer.lr=1e-6' ;;
esac
exec "$REAL_COVEY" train "$job" $(printf ' --set %s' $sizes) "$@" \
  --set train.steps=2 --set train.batch=2 --threads 1
)";

/// Keeps the ranks on this machine, however few cores it has. Open MPI does not free all it takes.
constexpr std::string_view kLocalMpirun = R"(#!/bin/sh
LSAN_OPTIONS=detect_leaks=0 exec "$REAL_MPIRUN" --allow-run-as-root --oversubscribe \
  --host localhost:3 --mca pml ob1 --mca btl self,vader "$@"
)";

bool needs_gpu_or_slurm(std::string_view command) {
  return command.starts_with("srun ") || command.find("--device cuda") != std::string_view::npos;
}

bool can_run_here(std::string_view command) {
#ifdef __SANITIZE_THREAD__
  constexpr bool kHasRanks = false;  // TSan cannot see how Open MPI's own threads synchronise.
#else
  constexpr bool kHasRanks = !std::string_view(COVEY_MPIRUN).empty();
#endif
  return !needs_gpu_or_slurm(command) && (kHasRanks || !command.starts_with("mpirun "));
}

/// What the tests need of a Markdown file.
struct ManualPage {
  explicit ManualPage(const std::filesystem::path& path) : file(path) {
    std::string fence;  // The line that opened the block of code that we are in.
    for (std::string line : split(read_file(path), '\n')) {
      line.erase(0, line.find_first_not_of(' '));
      if (line.starts_with("```")) {
        fence = fence.empty() ? line : "";
      } else if (fence.empty()) {
        if (line.starts_with('#')) anchors.push_back(anchor_of(line));
        const Words parts = split(line, '`');  // Every second one is code.
        for (std::size_t i = 0; i < parts.size(); i += 2) add_links(parts[i]);
      } else if (fence == "```sh" && calls_covey(line)) {
        commands.push_back(line);
      }
    }
  }

  /// Wherever it stands in the line, unless as a target of the build.
  static bool calls_covey(const std::string& line) {
    const auto is_covey = [](const std::string& word) {
      return word == "covey" || word.ends_with("bin/covey");
    };
    return !line.starts_with("cmake ") &&
           std::ranges::any_of(split(line.substr(0, line.find('#')), ' '), is_covey);
  }

  /// As GitHub makes it.
  static std::string anchor_of(const std::string& heading) {
    std::string anchor;
    for (const unsigned char letter : heading.substr(heading.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (letter == '_' || std::isalnum(letter) != 0)
        anchor += static_cast<char>(std::tolower(letter));
    }
    return anchor;
  }

  void add_links(const std::string& text) {
    for (auto at = text.find("]("); at != std::string::npos; at = text.find("](", at + 1)) {
      const std::string target = text.substr(at + 2, text.find(')', at) - at - 2);
      if (!target.starts_with("http")) links.push_back(target);
    }
  }

  std::filesystem::path file;
  Words commands;
  Words anchors;
  Words links;  ///< The relative ones.
};

std::vector<ManualPage> pages_under_docs() {
  std::vector<ManualPage> pages;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.emplace_back(entry.path());
  }
  std::ranges::sort(pages, {}, &ManualPage::file);
  return pages;
}

class Manual : public Workspace {
 protected:
  /// Makes every file that the manual's commands read.
  void stock() {
    for (const auto& [name, script] : {std::pair{"covey", kSmallCovey}, {"mpirun", kLocalMpirun}}) {
      std::filesystem::permissions(folder.write(std::string("build/bin/") + name, script),
                                   std::filesystem::perms::owner_all);
    }
    std::filesystem::create_directory_symlink(source_path("examples"), folder / "examples");
    stock_sequences();
    stock_pictures();
    stock_arrays();
    // In place of a download.
    run("covey train resnet --train photos --set model.stem=imagenet --out pretrained && "
        "covey export pretrained resnet18.safetensors",
        folder.path());
  }

  void run(const std::string& command, const std::filesystem::path& place) const {
    const Outcome outcome =
        Process({.words = {"/bin/sh", "-c", "PATH=$PWD/build/bin:$PATH; " + command},
                 .folder = place,
                 .environment = {"REAL_COVEY=" COVEY_PROGRAM, "REAL_MPIRUN=" COVEY_MPIRUN,
                                 "TMPDIR=" + temporary_.path().string()}})
            .finish();
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome;
  }

 private:
  std::string drawn_from(std::string_view letters, std::size_t count) {
    std::string text(count, ' ');
    for (char& letter : text) letter = letters[random_() % letters.size()];
    return text;
  }

  void stock_sequences() {
    folder.write("peaks.fa", read("train.fa"));
    folder.write("held-out.tsv", read("test.tsv"));
    folder.write("probes.tsv", read("values.tsv"));
    folder.write("released-model.txt", read("released.txt"));
    folder.write("candidates.fa", ">candidate\n" + drawn_from("ACGT", 30) + "\n");
    folder.write("genome.fa", ">chr1\n" + drawn_from("ACGT", 2500) + "\n");
    std::string unbound;
    std::string peaks;
    for (int i = 1; i <= 20; ++i) {
      unbound += fmt::format(">u{}\n{}\n", i, drawn_from("ACGT", 32));
      peaks += fmt::format("chr1\t{}\t{}\n", 110 * i, 110 * i + 50);
    }
    folder.write("unbound.fa", unbound);
    folder.write("peaks.bed", peaks);
  }

  void write_picture(const std::string& name) {
    std::vector<float> pixels(16 * 16 * 3);
    for (float& value : pixels) value = static_cast<float>(random_() % 256) / 255;
    std::filesystem::create_directories((folder / name).parent_path());
    write_image(folder / name, {{{16, 16, 3}, pixels}});
  }

  void stock_pictures() {
    for (int i = 0; i < 12; ++i) {
      const char* animal = i % 2 == 0 ? "cat" : "dog";
      write_picture(fmt::format("photos/{}/{}.png", animal, i));
      for (const char* place : {"clean-images", "noisy-images", "voc/JPEGImages"})
        write_picture(fmt::format("{}/{}.png", place, i));
      folder.write(
          fmt::format("voc/Annotations/{}.xml", i),
          fmt::format("<annotation><object><name>{}</name><bndbox><xmin>2</xmin><ymin>2"
                      "</ymin><xmax>{}</xmax><ymax>14</ymax></bndbox></object></annotation>",
                      animal, 4 + i));
    }
    folder.write("voc/ImageSets/Main/train.txt", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    folder.write("voc/ImageSets/Main/test.txt", "10\n11\n");
  }

  /// A NumPy file of bytes.
  void write_npy(std::string_view name, std::string_view shape, const std::string& bytes) const {
    const std::string header = fmt::format(
        "{:117}\n", fmt::format("{{'descr': '|u1', 'fortran_order': False, 'shape': {}}}", shape));
    folder.write(name, std::string("\x93NUMPY\1\0\x76\0", 10) + header + bytes);
  }

  void stock_arrays() {
    std::string table = "length,width,species\n";
    std::string labels;
    std::string records;
    for (int i = 0; i < 12; ++i) {
      table += fmt::format("{}.5,{},{}\n", i, i % 5, i % 2 == 0 ? "setosa" : "versicolor");
      labels += static_cast<char>(i % 2);
      records += labels.back() + drawn_from("09AZaz", 32 * 32 * 3);
    }
    folder.write("table.csv", table);
    folder.write("cifar-10-batches-bin/data_batch_1.bin", records);
    folder.write("cifar-10-batches-bin/test_batch.bin", records.substr(0, records.size() / 6));
    write_npy("scans.npy", "(12, 8, 8)", drawn_from("09AZaz", 12 * 8 * 8));
    write_npy("labels.npy", "(12,)", labels);
  }

  std::mt19937 random_{1};
  ScratchFolder temporary_;
};

TEST_F(Manual, EveryCommandRuns) {
  stock();
  Words ran;
  Words elsewhere;
  const auto follow = [&](const ManualPage& page, const std::filesystem::path& place) {
    SCOPED_TRACE(page.file.string());
    for (const std::string& command : page.commands) {
      if (needs_gpu_or_slurm(command)) elsewhere.push_back(command);
      if (can_run_here(command)) run(ran.emplace_back(command), place);
    }
  };
  follow(ManualPage(source_path("README.md")), folder.path());
  for (const ManualPage& page : pages_under_docs()) {
    if (page.commands.empty()) continue;
    const ScratchFolder copy;
    std::filesystem::copy(
        folder.path(), copy.path(),
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::copy_symlinks);
    follow(page, copy.path());
  }
  EXPECT_GE(ran.size(), 45);
  EXPECT_THAT(elsewhere, SizeIs(::testing::Le(3)));
}

TEST(ManualLinks, LeadToAFileAndItsHeading) {
  std::vector<ManualPage> pages = pages_under_docs();
  pages.emplace_back(source_path("README.md"));
  int anchors = 0;
  for (const ManualPage& page : pages) {
    for (const std::string& link : page.links) {
      SCOPED_TRACE(page.file.string() + " links to " + link);
      const Words parts = split(link, '#');
      const auto target = parts[0].empty() ? page.file : page.file.parent_path() / parts[0];
      if (!std::filesystem::exists(target)) {
        ADD_FAILURE() << "there is no such file";
      } else if (parts.size() > 1) {
        EXPECT_THAT(ManualPage(target).anchors, Contains(parts[1]));
        ++anchors;
      }
    }
  }
  EXPECT_GE(anchors, 50);
}

TEST(ManualLinks, LeadFromTheReadmeToEveryPage) {
  const ManualPage readme(source_path("README.md"));
  for (const ManualPage& page : pages_under_docs())
    EXPECT_THAT(readme.links, Contains("docs/" + page.file.filename().string()));
}

}  // namespace
}  // namespace covey::testing
