/*
 * join_prefetch.h
 *		Fetching a hash join's buckets before it asks for them.
 */
#ifndef ETL_JOIN_PREFETCH_H
#define ETL_JOIN_PREFETCH_H

#include "access/heapam.h"
#include "nodes/execnodes.h"

typedef struct JoinPrefetch
{
	ScanState *scan;
	List *probes;
	BlockNumber page; /* the one that was looked at last */
	int64 nrows;	  /* that the joins have made since */
} JoinPrefetch;

extern JoinPrefetch *join_prefetch_create(PlanState *node);
extern void join_prefetch_page(JoinPrefetch *prefetch);

/* Call for each row that the node returns. */
static inline void
join_prefetch_count_row(JoinPrefetch *prefetch)
{
	const HeapScanDescData *scan = (HeapScanDesc) prefetch->scan->ss_currentScanDesc;

	prefetch->nrows++;
	if (scan != NULL && unlikely(scan->rs_cblock != prefetch->page))
		join_prefetch_page(prefetch);
}

#endif /* ETL_JOIN_PREFETCH_H */
