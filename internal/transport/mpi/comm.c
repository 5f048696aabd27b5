//go:build cgo && unix

// Communicators and point-to-point messages.
#include <pthread.h>

#include "dispatch.h"

static int confined;
static pthread_t owner;

void tutti_confine(void) { confined = 1, owner = pthread_self(); }

static int admit(void) { return confined && !pthread_equal(owner, pthread_self()) ? TUTTI_WRONG_THREAD : 0; }

static tutti_counts counts;
tutti_counts tutti_totals;

int tutti_comm_root(uintptr_t *comm, int *rank, int *size) {
  TRY(MPI(Comm_dup, (H)tutti_bound.world, (H *)comm));
  TRY(MPI(Comm_set_errhandler, (H)*comm, (H)tutti_bound.errors_return));
  TRY(MPI(Comm_rank, (H)*comm, rank));
  return MPI(Comm_size, (H)*comm, size);
}

int tutti_comm_subset(uintptr_t parent, const int *ranks, int n, int tag, uintptr_t *comm) {
  uintptr_t all = 0, some = 0;
  TRY(admit());
  TRY(MPI(Comm_group, (H)parent, (H *)&all));
  TRY(MPI(Group_incl, (H)all, n, ranks, (H *)&some));
  TRY(MPI(Comm_create_group, (H)parent, (H)some, tag, (H *)comm));
  TRY(MPI(Group_free, (H *)&some));
  TRY(MPI(Group_free, (H *)&all));
  return MPI(Comm_set_errhandler, (H)*comm, (H)tutti_bound.errors_return);
}

int tutti_comm_free(uintptr_t comm) { return MPI(Comm_free, (H *)&comm); }

int tutti_post(uintptr_t comm, tutti_message *m, int n, uintptr_t b0, uintptr_t b1, uintptr_t b2, uintptr_t b3,
               int polls) {
  const uintptr_t buffers[] = {b0, b1, b2, b3}, byte = tutti_bound.byte;
  TRY(admit());
  for (tutti_message *p = m; p < m + n; p++) {
    void *at = (void *)(buffers[p->buffer] + p->offset);
    if (!p->send)
      TRY(MPI(Irecv, at, p->bytes, (H)byte, p->peer < 0 ? tutti_bound.any_source : p->peer, p->tag, (H)comm,
              (H *)&p->request));
    else if (p->synchronous)
      TRY(MPI(Issend, at, p->bytes, (H)byte, p->peer, p->tag, (H)comm, (H *)&p->request));
    else
      TRY(MPI(Isend, at, p->bytes, (H)byte, p->peer, p->tag, (H)comm, (H *)&p->request));
    p->state = TUTTI_POSTED;
    counts.sent += p->send;
  }
  return polls ? tutti_test(m, n, polls) : TUTTI_PENDING;
}

// Testing one request drives all of them, so it is enough to poll the first that is unfinished.
int tutti_test(tutti_message *m, int n, int polls) {
  tutti_status status;
  TRY(admit());
  for (tutti_message *p = m; p < m + n; p++) {
    while (p->state >= TUTTI_POSTED) {
      int done = 0, cancelled = 0, code = MPI(Test, (H *)&p->request, &done, &status);
      if (!code && !done) {
        if (--polls <= 0) return TUTTI_PENDING;
        continue;
      }
      if (!code && p->state == TUTTI_CANCELLING) code = MPI(Test_cancelled, &status, &cancelled);
      p->state = cancelled ? TUTTI_CANCELLED : TUTTI_IDLE;
      counts.received += !p->send && !cancelled;
      TRY(code);
    }
  }
  return 0;
}

int tutti_cancel(tutti_message *m) {
  TRY(admit());
  m->state = TUTTI_CANCELLING;
  return MPI(Cancel, (H *)&m->request);
}

int tutti_probe(uintptr_t comm, int peer, int tag, tutti_envelope *found) {
  tutti_status status;
  int any;
  found->peer = -1;
  TRY(admit());
  if (peer < 0) peer = tutti_bound.any_source;
  if (tag < 0) tag = tutti_bound.any_tag;
  TRY(MPI(Iprobe, peer, tag, (H)comm, &any, &status));
  if (!any) return 0;
  found->peer = status.word[tutti_bound.source_word];
  found->tag = status.word[tutti_bound.source_word + 1];
  return MPI(Get_count, &status, (H)tutti_bound.byte, &found->bytes);
}

int tutti_tally(uintptr_t comm, uintptr_t int64, uintptr_t sum, tutti_message *m) {
  static tutti_counts own;
  TRY(admit());
  own = counts;
  TRY(MPI(Iallreduce, &own, &tutti_totals, 2, (H)int64, (H)sum, (H)comm, (H *)&m->request));
  m->send = 1; // so that its end is not counted
  m->state = TUTTI_POSTED;
  return 0;
}
