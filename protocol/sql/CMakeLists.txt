notifyd_library(sql_syntax base)
