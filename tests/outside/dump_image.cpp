// Decodes the image files that standard input names, for bench/peers/check_images.py to compare.
//
// For each it prints "HEIGHT WIDTH CHANNELS SAMPLE_BYTES", a line end and the raw samples, or else
// "refused MESSAGE". With the arguments HEIGHT WIDTH it resizes each picture first. With an
// extension such as .png it also writes each picture again, under its name plus that extension.
#include <covey/error.h>

#include <iostream>
#include <string>

#include "io/image/image.h"

int main(int argc, char** argv) {
  namespace io = covey::io;
  for (std::string file; std::getline(std::cin, file);) {
    try {
      io::Image image = io::read_image(file);
      if (argc == 2) io::write_image(file + argv[1], image);
      if (argc == 3) {
        image = io::resized(image.format, image.samples, std::stoi(argv[1]), std::stoi(argv[2]));
      }
      const auto [height, width, channels, sample_bytes] = image.format;
      std::cout << height << ' ' << width << ' ' << channels << ' ' << sample_bytes << '\n';
      std::cout.write(reinterpret_cast<const char*>(image.samples.data()), image.format.bytes());
    } catch (const covey::InputError& error) {
      std::cout << "refused " << error.what() << '\n';
    }
  }
}
