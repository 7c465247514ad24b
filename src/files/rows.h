/*
 * rows.h
 *		Turning one file's records into batches of rows.
 */
#ifndef ETL_FILES_ROWS_H
#define ETL_FILES_ROWS_H

#include "files/ahead.h"

/* What lasts from file to file. */
typedef struct RowMaker
{
	Run *run;
	StepReport *report;
	FieldConverter *converters; /* one for each column that comes from fields */
	int file_column;			/* or NO_COLUMN */
	int line_column;
	BatchBuffer *buffer;
	int64 slow_values; /* that went through an input function */
	Ahead *ahead;	   /* or NULL */
	int64 rows_made_ahead;
} RowMaker;

typedef struct FileRows FileRows;

extern FileRows *file_rows_begin(RowMaker *maker, Reader *reader, const Binding *binding);
extern bool file_rows_push(FileRows *rows, Consumer *consumer);

#endif /* ETL_FILES_ROWS_H */
