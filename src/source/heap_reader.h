/*
 * heap_reader.h
 *		Reading a plain heap scan a page at a time.
 */
#ifndef ETL_HEAP_READER_H
#define ETL_HEAP_READER_H

#include "nodes/execnodes.h"

#include "core/batch.h"

typedef struct HeapReader HeapReader;

extern bool heap_reader_can_read(const PlanState *node, const List *columns);
extern HeapReader *heap_reader_create(PlanState *node, const List *columns, int values_read);
extern void heap_reader_fill(HeapReader *reader, BatchBuffer *buffer);
extern bool heap_reader_release(HeapReader *reader);

#endif /* ETL_HEAP_READER_H */
