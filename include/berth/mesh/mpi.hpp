// Meshes over the ranks of an MPI communicator. No other header includes mpi.h.
#pragma once

#include <berth/mesh.hpp>
#include <berth/mesh/link.hpp>
#include <berth/mesh/ranks.hpp>

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <exception>
#include <vector>

namespace berth {

struct mpi_options {
  /// In bytes. MPI counts in `int`, so longer messages go in parts. All ranks give the same.
  int largest_message = 1 << 30;

  /// After a failure, how long MPI_Finalize waits for the other ranks to leave the mesh before it
  /// prints the cause and aborts them.
  double seconds_before_abort = 10;
};

namespace detail {

/// It calls MPI only from within the application's own calls, on their thread.
class mpi_link final : public rank_link {
public:
  mpi_link(MPI_Comm given, const mpi_options& options) : options_(options) {
    require_valid(given, options);
    check(MPI_Query_thread(&thread_level_));
    if (!allows_this_thread()) require_usable();
    check(MPI_Comm_dup(given, &communicator_));
    check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(communicator_, &rank_));
    check(MPI_Comm_size(communicator_, &count_));
    // MPI_Finalize begins by deleting these attributes, while MPI still works.
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, &on_finalize, &key_, nullptr));
    check(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this));
  }

private:
  static constexpr int notice_tag = message_tags;

  static void require_valid(MPI_Comm given, const mpi_options& options) {
    const auto refuse = [](const char* reason) {
      fail(errc::invalid_argument, {"mpi_ranks: ", reason});
    };
    int has_begun = 0;
    int has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (has_begun == 0 || has_ended != 0)
      refuse("MPI is not running. Call it between MPI_Init and MPI_Finalize");
    if (given == MPI_COMM_NULL) refuse("the communicator is null. Call it only on members");
    int joins_groups = 0;
    check(MPI_Comm_test_inter(given, &joins_groups));
    if (joins_groups != 0) refuse("this is an intercommunicator. Use MPI_Intercomm_merge first");
    if (options.largest_message < 1) refuse("largest_message must be at least 1");
    if (!(options.seconds_before_abort >= 0)) refuse("seconds_before_abort must be at least 0");
  }

  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, reason, &length);
    fail(errc::device_failed, {"MPI failed: ", reason});
  }

  [[nodiscard]] bool allows_this_thread() const override {
    int is_main = 1;
    if (thread_level_ < MPI_THREAD_SERIALIZED) MPI_Is_thread_main(&is_main);
    return is_main != 0;
  }

  void start_message(int peer, int tag, const parcel& bytes, bool is_sent) override {
    in_flight_.push_back(bytes);
    const std::int64_t most = options_.largest_message;
    for (std::int64_t done = 0; done < bytes.size; done += most) {
      const auto size = static_cast<int>(bytes.size - done < most ? bytes.size - done : most);
      std::byte* const first = bytes.data() + done;
      MPI_Request* const request = &requests_.emplace_back(MPI_REQUEST_NULL);
      is_receive_.push_back(!is_sent);
      check(is_sent ? MPI_Isend(first, size, MPI_BYTE, peer, tag, communicator_, request)
                    : MPI_Irecv(first, size, MPI_BYTE, peer, tag, communicator_, request));
    }
  }

  static bool is_done(MPI_Request& request) {
    int has_ended = 0;
    check(MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE));
    return has_ended != 0;
  }

  bool are_messages_done() override {
    while (!requests_.empty() && is_done(requests_.back())) {
      requests_.pop_back();
      is_receive_.pop_back();
    }
    if (requests_.empty()) in_flight_.clear();
    return requests_.empty();
  }

  /// The send is synchronous, so that a clean end knows that no notice is left on its way.
  void tell(int peer, const notice& news) override {
    const parcel bytes = parcel::of_size(sizeof news);
    std::memcpy(bytes.data(), &news, sizeof news);
    told_.push_back({bytes, MPI_REQUEST_NULL});
    MPI_Issend(bytes.data(), sizeof news, MPI_BYTE, peer, notice_tag, communicator_,
               &told_.back().request);
  }

  bool hear(notice& news) override {
    std::erase_if(told_, [](sent_notice& sent) { return is_done(sent.request); });
    int has_come = 0;
    MPI_Status status{};
    check(MPI_Iprobe(MPI_ANY_SOURCE, notice_tag, communicator_, &has_come, &status));
    if (has_come == 0) return false;
    check(MPI_Recv(&news, sizeof news, MPI_BYTE, status.MPI_SOURCE, notice_tag, communicator_,
                   MPI_STATUS_IGNORE));
    return true;
  }

  /// Whether every rank has left. It goes on answering those that have not.
  bool have_all_left() {
    listen();
    if (!has_entered_barrier_ && (told_.empty() || failure_)) {
      has_entered_barrier_ = true;
      check(MPI_Ibarrier(communicator_, &barrier_));
    }
    return has_entered_barrier_ && is_done(barrier_);
  }

  /// Returns whether all ranks have left with no failure. After one, it waits for nobody.
  bool close(bool is_unwinding) noexcept {
    try {
      leave(is_unwinding);
      for (brief_spin spin; !have_all_left() && !failure_;) {
        if (!spin.pause()) doze();
      }
    } catch (...) {
      fail_here(current_error({}));
    }
    if (!failure_) MPI_Comm_free(&communicator_);
    return !failure_;
  }

  /// A rank that never looks at its mesh again, as in a collective of the application's, would
  /// wait for this one for ever.
  void await_others_or_abort() noexcept {
    const double end = MPI_Wtime() + options_.seconds_before_abort;
    try {
      while (MPI_Wtime() <= end) {
        if (have_all_left()) return drop_requests();
        doze();
      }
    } catch (const std::exception& thrown) {
      std::fprintf(stderr, "berth: %s\n", thrown.what());
    }
    std::fprintf(stderr,
                 "berth: rank %d aborts the job, as others have not left a failed mesh: %s\n",
                 rank_, failure_->what());
    MPI_Abort(communicator_, 1);
  }

  void drop_requests() {
    for (std::size_t at = 0; at < requests_.size(); ++at) {
      if (requests_[at] == MPI_REQUEST_NULL) continue;
      if (is_receive_[at]) MPI_Cancel(&requests_[at]);
      MPI_Request_free(&requests_[at]);
    }
    for (sent_notice& sent : told_) {
      if (sent.request != MPI_REQUEST_NULL) MPI_Request_free(&sent.request);
    }
    // MPI may touch their bytes until MPI_Finalize returns, so this object is never freed.
    add_owner();
  }

  static int on_finalize(MPI_Comm, int, void* attribute, void*) {
    mpi_link& self = *static_cast<mpi_link*>(attribute);
    if (self.is_finalized_) return MPI_SUCCESS;
    const locked lock{self.mutex_};
    if (!self.close(std::uncaught_exceptions() > self.exceptions_at_start_))
      self.await_others_or_abort();
    self.is_finalized_ = true;
    return MPI_SUCCESS;
  }

  /// Whatever cannot be ended here is left to MPI_Finalize.
  void retire() noexcept override {
    if (!is_finalized_) {
      if (!allows_this_thread()) return;
      if (!close(std::uncaught_exceptions() > exceptions_at_start_)) return;
      is_finalized_ = true;
      MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
      MPI_Comm_free_keyval(&key_);
    }
    delete this;
  }

  struct sent_notice {
    parcel bytes;
    MPI_Request request;
  };

  const mpi_options options_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  int thread_level_ = MPI_THREAD_SINGLE;
  int key_ = MPI_KEYVAL_INVALID;
  MPI_Comm communicator_ = MPI_COMM_NULL;

  std::vector<MPI_Request> requests_;
  std::vector<bool> is_receive_;
  std::vector<parcel> in_flight_;
  std::vector<sent_notice> told_;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
  bool has_entered_barrier_ = false;
};

}  // namespace detail

/// The ranks of a communicator, for a mesh. All of them call it. It works on a duplicate, and the
/// application calls MPI_Init and MPI_Finalize. The last copy, mesh, buffer or recording to go
/// waits until that has happened on every rank, unless one has failed.
[[nodiscard]] inline ranks mpi_ranks(MPI_Comm communicator, const mpi_options& options = {}) {
  return detail::insider::make<ranks>(
      detail::shared<detail::rank_link>{new detail::mpi_link{communicator, options}});
}

}  // namespace berth
