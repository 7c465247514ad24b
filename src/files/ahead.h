/*
 * ahead.h
 *		Having a second process convert the text that lies ahead of the reader.
 */
#ifndef ETL_AHEAD_H
#define ETL_AHEAD_H

#include "files/binding.h"
#include "files/values.h"

typedef struct Ahead Ahead;

extern Ahead *ahead_start(const FieldConverter *converters, int nconverters, int ncolumns);
extern Batch ahead_take_rows(Ahead *ahead, Reader *reader, const Binding *binding, int most,
							 int *nleft);
extern void ahead_end_file(Ahead *ahead);
extern void ahead_stop(Ahead *ahead);

#endif /* ETL_AHEAD_H */
