project('message', 'c')
executable('main', 'main.c')
