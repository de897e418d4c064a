notifyd_library(sql sql_syntax pg base)
