// The stand-in driver's streams and events. Work runs as late as the rules allow.
#include <utility>

#include "state.hpp"

using namespace stand_in;

struct CUstream_st : object {
  struct step {
    point after;
    operation work;
  };

  std::deque<step> pending;
  std::size_t done = 0;

  point end() { return {this, done + pending.size()}; }
};

struct CUevent_st : object {
  point recorded;
  bool sleeps = false;
};

namespace {

bool is_reached(point at) {
  return at.stream == nullptr || at.stream->done >= at.count;
}

/// Runs one operation that `goal` waits for. A context that has failed skips its work.
void step_towards(point goal) {
  CUstream stream = goal.stream;
  while (!is_reached(stream->pending.front().after)) {
    stream = stream->pending.front().after.stream;
  }
  const operation work = std::move(stream->pending.front().work);
  stream->pending.pop_front();
  ++stream->done;
  CUctx_st& context = *stream->context;
  if (!work || context.sticky != CUDA_SUCCESS) return;
  context.sticky = std::exchange(context.next_fault, CUDA_SUCCESS);
  try {
    if (context.sticky == CUDA_SUCCESS) work();
  } catch (const refusal& fault) {
    context.sticky = fault.result;
  }
}

void run_to(point goal) {
  while (!is_reached(goal)) {
    step_towards(goal);
  }
}

/// The driver holds a core for the whole of a wait, unless an event has asked it to sleep.
void note_spinning(point goal) {
  if (!is_reached(goal)) ++state().counts["spinning waits"];
}

void report(point at) {
  if (current()->sticky != CUDA_SUCCESS) throw refusal{current()->sticky};
  if (!is_reached(at)) throw refusal{CUDA_ERROR_NOT_READY};
}

}  // namespace

void stand_in::submit(CUstream stream, operation work) {
  own(stream).pending.push_back({{}, std::move(work)});
}

void stand_in::synchronize(CUstream stream) {
  note_spinning(own(stream).end());
  run_to(stream->end());
  report({});
}

void stand_in::run_destroyed_streams() {
  for (const CUstream stream : std::exchange(state().destroyed_streams, {})) {
    run_to(stream->end());
  }
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call("cuStreamCreate", [&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
            "the stream would wait for the application's null stream");
    *stream = make<CUstream_st>();
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call("cuStreamDestroy", needs::context, [&] {
    release(stream);
    state().destroyed_streams.push_back(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call("cuStreamSynchronize", needs::context, [&] { synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return call("cuStreamWaitEvent", [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0 outside a capture");
    require(event != nullptr && event->is_live, CUDA_ERROR_INVALID_HANDLE, "the event is gone");
    own(stream).pending.push_back({event->recorded, {}});
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call("cuEventCreate", [&] {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks these flags");
    *event = make<CUevent_st>();
    (*event)->sleeps = (flags & CU_EVENT_BLOCKING_SYNC) != 0;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call("cuEventDestroy", needs::context, [&] { release(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call("cuEventRecord", [&] { own(event).recorded = own(stream).end(); });
}

CUresult cuEventQuery(CUevent event) {
  return call("cuEventQuery", [&] {
    const point goal = own(event).recorded;
    if (!is_reached(goal) && !state().control.now.runs_only_when_awaited) step_towards(goal);
    report(goal);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call("cuEventSynchronize", [&] {
    if (!own(event).sleeps) note_spinning(event->recorded);
    run_to(event->recorded);
    report({});
  });
}
