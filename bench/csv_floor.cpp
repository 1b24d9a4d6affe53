// What run_csv.py's job must at least do, with no checks, model or output. Given a CSV file of numbers with a
// header, this prints the seconds to read it, and to read it and pass each cell to std::from_chars. Every CPU
// takes a share of the file.

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr off_t piece_bytes = 256 << 10;

/// Rows that cross the end of a piece are left out, which is about one in a thousand.
double sum_of_cells(std::string_view piece) {
  const char* next = piece.data() + piece.find('\n') + 1;
  const char* const end = piece.data() + piece.rfind('\n');
  double sum = 0;
  for (double value = 0; next < end; sum += value) next = std::from_chars(next, end, value).ptr + 1;
  return sum;
}

double seconds_to_read(int file, unsigned threads, bool parses) {
  std::vector<double> sums(threads);
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> workers;
    for (unsigned index = 0; index < threads; ++index) {
      workers.emplace_back([=, &sums] {
        std::string piece(piece_bytes, '\0');
        for (off_t offset = index * piece_bytes;
             ::pread(file, piece.data(), piece.size(), offset) == piece_bytes;
             offset += threads * piece_bytes)
          sums[index] += parses ? sum_of_cells(piece) : 0;
      });
    }
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  const int file = ::open(arguments.at(1).c_str(), O_RDONLY);
  if (file < 0) return 1;
  const auto threads = static_cast<unsigned>(std::stoul(arguments.at(2)));
  const double reading = seconds_to_read(file, threads, false);
  std::printf("%f %f\n", reading, seconds_to_read(file, threads, true));
}
