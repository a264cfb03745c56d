// Naming a file of the wrong format, and the way to convert it.
#pragma once

#include <berth/io/reader.hpp>
#include <berth/io/text_file.hpp>

#include <cstddef>
#include <string_view>

namespace berth::detail {

struct foreign_format {
  std::size_t offset;
  std::string_view signature;
  const char* name;
  const char* advice;
};

/// Throws for a file that has not been read from and is not `wanted`, such as "a .npy file".
[[noreturn]] BERTH_DETAIL_COLD inline void refuse_foreign(file_reader& reader, const char* wanted) {
  constexpr const char* convert = "Convert it first, as in: magick INPUT picture.ppm";
  constexpr const char* as_image = "Read it with read_image";
  constexpr const char* from_pfm = "Convert it first, as in: pfmtopam INPUT > picture.pam";
  constexpr const char* pickle = "a Python pickle";
  constexpr const char* unpickle = "Load it in Python, and save it with numpy.save or safetensors";
  static constexpr foreign_format formats[] = {
      {0, "\x89PNG", "a PNG image", "Convert it first, as in: pngtopnm INPUT > picture.pnm"},
      {0, "\xff\xd8\xff", "a JPEG image", "Convert it first, as in: jpegtopnm INPUT > picture.pnm"},
      {0, {"II*\0", 4}, "a TIFF image", convert},
      {0, {"MM\0*", 4}, "a TIFF image", convert},
      {0, {"II+\0", 4}, "a BigTIFF image", convert},
      {0, "GIF8", "a GIF image", convert},
      {0, "BM", "a BMP image", convert},
      {8, "WEBP", "a WebP image", convert},
      {4, "ftyp", "a HEIF, AVIF or MP4 file", convert},
      {0, "v/1\x01", "an OpenEXR image", convert},
      {0, "SIMPLE  =", "a FITS file", convert},
      {128, "DICM", "a DICOM file", convert},
      {0, "PK\x03\x04", "an .npz or other zip archive", "Unzip it, and name one of its files"},
      {0, "PK\x05\x06", "an empty .npz or other zip archive", "Save one array with numpy.save"},
      {0, "P7 332", "a thumbnail of xv",
       "Convert it first, as in: xvminitoppm INPUT > picture.ppm"},
      {0, "Pf", "a PFM image", from_pfm},
      {0, "PF", "a PFM image", from_pfm},
      {0, "P1", "a PBM image", as_image},
      {0, "P4", "a PBM image", as_image},
      {0, "P7", "a PAM image", as_image},
      {0, "P2", "a PGM image", as_image},
      {0, "P5", "a PGM image", as_image},
      {0, "P3", "a PPM image", as_image},
      {0, "P6", "a PPM image", as_image},
      {0, "\x1f\x8b", "compressed with gzip", "Unpack it with gunzip"},
      {0, "BZh", "compressed with bzip2", "Unpack it with bunzip2"},
      {1, "7zXZ", "compressed with xz", "Unpack it with unxz"},
      {0, "\x28\xb5\x2f\xfd", "compressed with zstd", "Unpack it with unzstd"},
      {0, "\x89HDF", "an HDF5 file", "Load it with h5py, and save one array with numpy.save"},
      {0, "\x93NUMPY", "a .npy file", "Read it with read_npy"},
      {0, "GGUF", "a GGUF model", "Download the model's safetensors file instead"},
      {0, "\x80\x02", pickle, unpickle},
      {0, "\x80\x03", pickle, unpickle},
      {0, "\x80\x04", pickle, unpickle},
      {0, "\x80\x05", pickle, unpickle},
      {0, "version https://git-lfs", "a Git LFS pointer", "Fetch the file with: git lfs pull"},
  };

  const std::string_view start = reader.peek(256);
  if (start.empty()) reader.refuse({"is empty, not ", wanted, ". Copy or save it again"});
  for (const foreign_format& format : formats) {
    if (start.substr(at_most(format.offset, start.size())).starts_with(format.signature)) {
      reader.refuse({"is ", format.name, ", not ", wanted, ". ", format.advice});
    }
  }
  if (is_wide_text(start)) {
    reader.refuse({"is UTF-16 or UTF-32 text, not ", wanted, ". Save it as ASCII or UTF-8"});
  }
  reader.refuse({"is not ", wanted, ": its format is unknown, and it starts with ", excerpt(start),
                 ". Check the name, or convert the file"});
}

}  // namespace berth::detail
