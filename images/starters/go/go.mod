module candidate

go 1.19
