#include "client/cli/formats/form.h"

void form_add_column(ArrayForm *form, Text name, Column column)
{
    column.name = form->names.size;
    buffer_append(&form->names, name.data, name.size);
    buffer_append(&form->names, "", 1);
    form->columns.failed |= form->names.failed;
    buffer_append(&form->columns, &column, sizeof column);
}

void form_free(ArrayForm *form)
{
    buffer_free(&form->columns);
    buffer_free(&form->names);
}
