#include "support/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>

#include "acflow/error.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The header from the value of a key on; empty if the key is missing.
std::string_view header_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  return header.substr(std::min(header.size(), header.find_first_not_of(' ', colon + 1)));
}

std::optional<std::vector<std::uint64_t>> parse_shape(std::string_view text) {
  constexpr std::size_t most_axes = 32;
  std::vector<std::uint64_t> shape;
  if (!text.starts_with('(')) return std::nullopt;
  for (std::size_t at = 1; (at = text.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    if (text[at] == ')') return shape;
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.size() > most_axes) break;
    at = end - text.data();
  }
  return std::nullopt;
}

template <class Number>
double decode_as(const char* bytes, bool swapped) {
  std::array<char, sizeof(Number)> held{};
  std::copy_n(bytes, held.size(), held.begin());
  if (swapped) std::ranges::reverse(held);
  return static_cast<double>(std::bit_cast<Number>(held));
}

struct NpyType {
  std::string_view code;
  double (*decode)(const char*, bool);
};
constexpr std::array<NpyType, 11> npy_types{{{"f8", decode_as<double>},
                                             {"f4", decode_as<float>},
                                             {"i8", decode_as<std::int64_t>},
                                             {"i4", decode_as<std::int32_t>},
                                             {"i2", decode_as<std::int16_t>},
                                             {"i1", decode_as<std::int8_t>},
                                             {"u8", decode_as<std::uint64_t>},
                                             {"u4", decode_as<std::uint32_t>},
                                             {"u2", decode_as<std::uint16_t>},
                                             {"u1", decode_as<std::uint8_t>},
                                             {"b1", decode_as<std::uint8_t>}}};

/// The number of values, or limit + 1 if there are more than `limit`.
std::uint64_t bounded_count(std::span<const std::uint64_t> shape, std::uint64_t limit) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::uint64_t count = 1;
  for (const std::uint64_t extent : shape) {
    if (extent > limit / count) return limit + 1;
    count *= extent;
  }
  return count;
}

/// Where Fortran order keeps the value that C order keeps at `index`.
std::uint64_t fortran_place(std::span<const std::uint64_t> shape, std::uint64_t index) {
  std::uint64_t place = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    place = place * shape[axis] + index % shape[axis];
  }
  return place;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_magic); }

NumberArray parse_npy(std::string_view bytes, const std::string& name) {
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}; save it with numpy.save(file, numpy.asarray(values, dtype=float))",
                                  name, cause));
  };
  if (!is_npy(bytes) || bytes.size() < 12) throw refusal("this is not a .npy file");
  if (bytes[6] < 1 || bytes[6] > 3) throw refusal("the version of the .npy format is unknown");
  const bool big_endian = native_order == '>';
  const std::size_t header_begin = bytes[6] == 1 ? 10 : 12;
  const auto header_size =
      static_cast<std::size_t>(bytes[6] == 1 ? decode_as<std::uint16_t>(&bytes[8], big_endian)
                                             : decode_as<std::uint32_t>(&bytes[8], big_endian));
  if (header_size > bytes.size() - header_begin) throw refusal("the file is cut short");
  const std::string_view header = bytes.substr(header_begin, header_size);
  const std::string_view data = bytes.substr(header_begin + header_size);

  const std::string_view type_text = header_value(header, "descr");
  const std::string_view order = header_value(header, "fortran_order");
  const auto shape = parse_shape(header_value(header, "shape"));
  const bool fortran = order.starts_with("True");
  if (!shape || type_text.size() < 5 || !(fortran || order.starts_with("False"))) {
    throw refusal("the .npy header is damaged");
  }
  const auto* type = std::ranges::find(npy_types, type_text.substr(2, 2), &NpyType::code);
  if (type == npy_types.end() || type_text[4] != type_text[0]) {
    throw refusal(type_text[0] == '['
                      ? "the array holds records, not plain numbers"
                      : fmt::format("the array's type {} is not float32, float64, an integer or bool",
                                    in_quotes(type_text.substr(1, type_text.find(type_text[0], 1) - 1))));
  }
  const std::size_t width = type->code[1] - '0';
  const std::uint64_t count = bounded_count(*shape, data.size() / width);
  if (count * width != data.size()) {
    throw refusal(fmt::format("the file {} for an array of shape {}",
                              count * width > data.size() ? "is cut short" : "is too long",
                              shape_text(*shape)));
  }
  const bool swapped = type_text[1] == (big_endian ? '<' : '>');
  NumberArray array{*shape, std::vector<double>(count)};
  for (std::uint64_t i = 0; i < count; ++i) {
    array.values[i] = type->decode(&data[(fortran ? fortran_place(*shape, i) : i) * width], swapped);
  }
  return array;
}

std::string npy_header(std::string_view type, std::span<const std::uint64_t> shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = 10;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", native_order,
                                   type, shape_text(shape));
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ').push_back('\n');
  const std::string version_and_size{1, 0, static_cast<char>(header.size() & 0xFF),
                                     static_cast<char>(header.size() >> 8)};
  return std::string(npy_magic) + version_and_size + header;
}

std::string shape_text(std::span<const std::uint64_t> shape) {
  std::string text;
  for (const std::uint64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace acflow
