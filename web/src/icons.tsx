const paths = {
  today: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  lists: "M3 7l2 2 3-4M3 16l2 2 3-4M12 7h9M12 16h9",
  changes: "M9 4 4 9l5 5M4 9h10a5 5 0 0 1 0 11h-3",
  connections: "M3 6h18v12H3zM3 7l9 6 9-6",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  usage: "M5 20v-7M12 20V4M19 20V9",
  schedules: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  memory: "M6 3h12v18l-6-4-6 4z",
  skills: "M13 3 5 14h6l-1 7 9-11h-6z",
  plugins: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  channels: "M21 3 3 10l7 4 4 7zM21 3 10 14",
  people: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21c1-8 15-8 16 0",
  security: "M12 3 4 6v6c0 5 4 8 8 9 4-1 8-4 8-9V6z",
  nodes: "M5 5h14v10H5zM2 19h20",
  backups: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  logs: "M4 6h16M4 12h16M4 18h9",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  setup: "M5 21V4h13l-3 4 3 4H5",
  files: "M6 3h8l4 4v14H6zM14 3v4h4",
  open: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  menu: "M4 6h16M4 12h16M4 18h16",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  close: "M6 6l12 12M18 6 6 18",
  edit: "M4 20l1-5L16 4l4 4L9 19z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  history: "M4 5h16v14H4zM10 5v14",
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
);
