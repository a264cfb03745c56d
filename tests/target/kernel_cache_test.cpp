// The disk cache: its file format, damage, sharing, trust and size.
#include <berth/target/kernel_cache.hpp>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "io/scratch.hpp"
#include "support/catch.hpp"

namespace {

using berth::detail::cache_key;
using berth::detail::checksum;
using berth::detail::kernel_cache;
using namespace std::string_literals;

std::string only_name(const test::scratch_folder& folder) {
  const auto files = berth::detail::list_files(folder.path(""));
  REQUIRE(files.size() == 1);
  return files.front().name;
}

void make_all_older(const test::scratch_folder& folder) {
  for (const auto& file : berth::detail::list_files(folder.path(""))) {
    const ::timeval earlier[2] = {{file.changed - 100, 0}, {file.changed - 100, 0}};
    REQUIRE(::utimes(folder.path(file.name).c_str(), earlier) == 0);
  }
}

}  // namespace

TEST_CASE("the checksum is FNV-1a") {
  CHECK(checksum("") == 0xcbf29ce484222325);
  CHECK(checksum("a") == 0xaf63dc4c8601ec8c);
  CHECK(checksum("foobar") == 0x85944171f73967e8);
}

TEST_CASE("keys tell order and boundaries apart") {
  CHECK(cache_key({"ab", "c"}) == "\2\0\0\0\0\0\0\0ab\1\0\0\0\0\0\0\0c"s);
  CHECK(cache_key({"ab", "c"}) != cache_key({"a", "bc"}));
  CHECK(cache_key({"a", "b"}) != cache_key({"b", "a"}));
  CHECK(cache_key({"a", "a"}) != cache_key({}));
}

TEST_CASE("an entry has the documented name and bytes") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path("")};
  CHECK(!cache.find("key"));
  cache.store("key", "x\0y"s);
  CHECK(cache.find("key") == "x\0y"s);

  // Both checksums were worked out in Python.
  REQUIRE(only_name(folder) == "13068922926344367887.berth-kernel");
  CHECK(test::contents_of(folder.path(only_name(folder))) ==
        "berth kernel cache 1\n\3\0\0\0\0\0\0\0key\3\0\0\0\0\0\0\0x\0y"
        "\xe0\x9c\xe7\xdc\xb5\x83\xcc\x51"s);

  cache.store("key", "");
  CHECK(cache.find("key") == ""s);
}

TEST_CASE("a changed, cut, lengthened or foreign entry is a miss, and is replaced") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path("")};
  cache.store("key", "binary");
  const std::string name = only_name(folder);
  const std::string whole = test::contents_of(folder.path(name));
  const auto is_found = [&](const std::string& contents) {
    ::chmod(folder.put(name, contents).c_str(), 0600);
    return cache.find("key").has_value();
  };

  REQUIRE(is_found(whole));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(at);
    std::string changed = whole;
    changed[at] ^= 4;
    CHECK(!is_found(changed));
    CHECK(!is_found(whole.substr(0, at)));
  }
  CHECK(!is_found(whole + '\0'));

  // A sound entry of another key is what a collision of names would leave.
  const test::scratch_folder elsewhere;
  kernel_cache{elsewhere.path("")}.store("kez", "binary");
  CHECK(!is_found(test::contents_of(elsewhere.path(only_name(elsewhere)))));

  cache.store("key", "again");
  CHECK(cache.find("key") == "again"s);
}

TEST_CASE("a reader sees a whole entry while others write it") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path("")};
  const std::string binary(20000, 'b');
  cache.store("key", binary);
  std::atomic<int> misses = 0;
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&] {
      for (int round = 0; round < 25; ++round) {
        cache.store("key", binary);
        if (cache.find("key") != binary) ++misses;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(misses == 0);
  CHECK(folder.file_count() == 1);
}

TEST_CASE("what other users could have written is not trusted") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path("")};
  cache.store("key", "binary");
  const std::string entry = folder.path(only_name(folder));

  SECTION("the folder") {
    for (const ::mode_t permissions : {0770u, 0707u, 01777u}) {
      ::chmod(folder.path("").c_str(), permissions);
      CHECK(!cache.find("key"));
      cache.store("other", "binary");
      CHECK(folder.file_count() == 1);
    }
  }
  SECTION("the file") {
    ::chmod(entry.c_str(), 0666);
    CHECK(!cache.find("key"));
  }
  SECTION("a link, which is not written through either") {
    const std::string target = folder.path("precious");
    REQUIRE(std::rename(entry.c_str(), target.c_str()) == 0);
    REQUIRE(::symlink(target.c_str(), entry.c_str()) == 0);
    const std::string before = test::contents_of(target);
    CHECK(!cache.find("key"));
    cache.store("key", "again");
    CHECK(test::contents_of(target) == before);
  }
}

TEST_CASE("the way to the folder is trusted only if no other user can change it") {
  const test::scratch_folder folder;
  ::chmod(folder.path("").c_str(), 0755);
  const std::string parent = folder.path("parent");
  kernel_cache{parent + "/cache"}.store("key", "binary");
  const auto is_used = [](const std::string& path) {
    const kernel_cache cache{path};
    CHECK(cache.prepare() == cache.find("key").has_value());
    return cache.prepare();
  };
  const auto link = [&](const std::string& name, const std::string& target) {
    REQUIRE(::symlink(target.c_str(), folder.path(name).c_str()) == 0);
    return folder.path(name);
  };
  REQUIRE(is_used(parent + "/./../parent//cache/"));
  REQUIRE(is_used(link("relative", "parent") + "/cache"));
  REQUIRE(is_used(link("absolute", folder.path("relative/cache"))));
  CHECK(!is_used(link("loop", "loop")));

  SECTION("a parent that others can write to, unless it is sticky") {
    for (const ::mode_t permissions : {0777U, 0770U}) {
      ::chmod(parent.c_str(), permissions);
      CHECK(!is_used(parent + "/cache"));
      CHECK(!is_used(folder.path("absolute")));
      CHECK(!is_used(parent + "/new"));
      CHECK(::access((parent + "/new").c_str(), F_OK) != 0);
    }
    ::chmod(parent.c_str(), 01777);
    CHECK(is_used(parent + "/cache"));
  }
  SECTION("such a parent below a folder that no other user can enter") {
    ::chmod(parent.c_str(), 0775);
    REQUIRE(::mkdir(folder.path("closed").c_str(), 0700) == 0);
    CHECK(!is_used(folder.path("closed/../parent/cache")));
    CHECK(!is_used(link("closed/out", parent + "/cache")));
    ::chmod(folder.path("").c_str(), 0710);
    CHECK(!is_used(parent + "/cache"));
    ::chmod(folder.path("").c_str(), 0700);
    CHECK(is_used(parent + "/cache"));
    CHECK(!is_used(parent));
  }
  SECTION("a link that lies where others can replace it") {
    REQUIRE(::mkdir(folder.path("open").c_str(), 0700) == 0);
    REQUIRE(is_used(link("open/link", parent + "/cache")));
    ::chmod(folder.path("open").c_str(), 0777);
    CHECK(!is_used(folder.path("open/link")));
  }
  SECTION("another owner, which only root can arrange") {
    const std::string entry = "/cache/" + berth::detail::list_files(parent + "/cache")[0].name;
    for (const std::string& path :
         {folder.path("relative"), parent, parent + "/cache", parent + entry}) {
      CAPTURE(path);
      if (::lchown(path.c_str(), ::geteuid() + 1, ::getegid()) != 0) return;
      CHECK(!kernel_cache{folder.path("absolute")}.find("key"));
      REQUIRE(::lchown(path.c_str(), ::geteuid(), ::getegid()) == 0);
      CHECK(kernel_cache{folder.path("absolute")}.find("key"));
    }
  }
}

TEST_CASE("what a writer has left is removed once it is dead, or after an hour") {
  const test::scratch_folder folder;
  const std::string living = ".berth-" + std::to_string(::getpid());
  const ::timeval long_ago[2] = {{1, 0}, {1, 0}};
  REQUIRE(::utimes(folder.put(living + "-1.tmp", "old").c_str(), long_ago) == 0);
  const std::string kept = folder.put(living + "-2.tmp", "being written");
  // Linux has no process with this number.
  folder.put(".berth-5000000-0.tmp", "half");
  kernel_cache{folder.path("")}.store("key", "binary");
  CHECK(folder.file_count() == 2);
  CHECK(test::contents_of(kept) == "being written");
}

TEST_CASE("trouble with the disk is no error") {
  const test::scratch_folder folder;
  for (const std::string& path : {""s, folder.put("file", "") + "/below"}) {
    const kernel_cache cache{path};
    cache.store("key", "binary");
    CHECK(!cache.find("key"));
  }

  // A limit on the size of files stands in for a full disk.
  const kernel_cache cache{folder.path("")};
  ::rlimit usual{};
  REQUIRE(::getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const ::rlimit tight{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &tight);
  cache.store("key", std::string(1000, 'b'));
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(!cache.find("key"));
  CHECK(folder.file_count() == 1);
}

TEST_CASE("the entries used longest ago make room, and other files stay") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path(""), 3500};
  const std::string binary(1000, 'b');
  folder.put("notes.txt", std::string(9000, 'n'));
  folder.put(".berth-1-0.tmp", binary);
  for (const char* key : {"a", "b", "c"}) {
    make_all_older(folder);
    cache.store(key, binary);
  }
  make_all_older(folder);
  CHECK(cache.find("a"));
  cache.store("d", binary);
  cache.store("too large", std::string(4000, 'b'));

  CHECK(!cache.find("b"));
  CHECK((cache.find("a") && cache.find("c") && cache.find("d")));
  CHECK(folder.file_count() == 4);
  CHECK(test::contents_of(folder.path("notes.txt")).size() == 9000);
}

TEST_CASE("missing folders are made for this user alone") {
  const test::scratch_folder folder;
  const kernel_cache cache{folder.path("one/two")};
  cache.store("key", "binary");
  CHECK(cache.find("key") == "binary"s);
  struct ::stat status {};
  REQUIRE(::stat(folder.path("one/two").c_str(), &status) == 0);
  CHECK((status.st_mode & 0777) == 0700);
}

TEST_CASE("the environment names the folder") {
  const auto folder_for = [](const char* chosen, const char* caches, const char* home) {
    const auto set = [](const char* name, const char* value) {
      value ? ::setenv(name, value, 1) : ::unsetenv(name);
    };
    set("BERTH_CACHE_DIR", chosen);
    set("XDG_CACHE_HOME", caches);
    set("HOME", home);
    return berth::detail::cache_folder_from_environment();
  };
  CHECK(folder_for("mine", "/x", "/h") == "mine");
  CHECK(folder_for("", "/x", "/h").empty());
  CHECK(folder_for("off", "/x", "/h").empty());
  CHECK(folder_for(nullptr, "/x", "/h") == "/x/berth");
  CHECK(folder_for(nullptr, "relative", "/h") == "/h/.cache/berth");
  CHECK(folder_for(nullptr, nullptr, nullptr).empty());
}
