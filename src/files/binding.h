/*
 * binding.h
 *		Settling a file step's columns, and binding each file's fields to them.
 */
#ifndef ETL_BINDING_H
#define ETL_BINDING_H

#include "files/step.h"

/* What becomes of a field that fills no column. */
#define FIELD_SKIPPED (-1)
#define FIELD_UNNAMED (-2) /* it has to be blank */

typedef struct FileColumns
{
	const FilesStep *step;
	const Shape *wanted; /* by which a header is recognized, or NULL */
	Shape *shape;		 /* the columns that come from fields */
	bool lacks_header;	 /* it needs one, but no file has any */
	List *skipped;		 /* names, for the report */
	List *missing;
} FileColumns;

/* The type of a column that nothing gives one. */
extern const Column text_column;

/* One file's fields. */
typedef struct Binding
{
	const Header *header;
	int *columns;	/* for each field: its column, or one of the above */
	List *missing;	/* the columns that no field fills */
	Shape *rejects; /* a text column for each named field */
} Binding;

extern FileColumns *file_columns_settle(const FilesStep *step, const Shape *target,
										const Shape *asked, FileSelection files, Row *origin);
extern Binding *file_columns_bind(FileColumns *columns, Reader *reader);

#endif /* ETL_BINDING_H */
