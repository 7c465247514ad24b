/*
 * index_probe.h
 *		Looking rows up in one table's unique B-tree.
 */
#ifndef ETL_INDEX_PROBE_H
#define ETL_INDEX_PROBE_H

#include "access/stratnum.h"
#include "utils/relcache.h"

#include "core/batch.h"

/* Fewer rows in the order of their keys gain nothing from that order. */
#define MIN_ASCENDING_ROWS 16

typedef enum Finding
{
	ROW_NEW,
	ROW_CHANGED,
	ROW_UNCHANGED
} Finding;

typedef struct IndexProbe IndexProbe;

extern IndexProbe *index_probe_begin(Oid table, Oid index, const Shape *columns, bool compares);
extern int index_probe_ascending(IndexProbe *probe, const Row *rows, int nrows);
extern void index_probe_find(IndexProbe *probe, const Row *rows, int nrows, Finding *findings);
extern void index_probe_end(IndexProbe *probe);
extern Oid index_key_operator(Relation index, int position, StrategyNumber strategy);

#endif /* ETL_INDEX_PROBE_H */
