package discord

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/chela-agent/chela/internal/chat"
)

// message is the part of a message that is used. discordgo's own type fails on
// components that are newer than it.
type message struct {
	content
	ID        string                `json:"id"`
	Channel   string                `json:"channel_id"`
	Type      discordgo.MessageType `json:"type"`
	Author    discordgo.User        `json:"author"`
	Member    *member               `json:"member"`
	Webhook   string                `json:"webhook_id"`
	Time      time.Time             `json:"timestamp"`
	EditedAt  *time.Time            `json:"edited_timestamp"`
	Roles     []string              `json:"mention_roles"`
	RepliesTo *message              `json:"referenced_message"`
	Forwards  []struct {
		Message content `json:"message"`
	} `json:"message_snapshots"`
}

type member struct {
	User  discordgo.User `json:"user"`
	Roles []string       `json:"roles"`
}

// A place is a channel, a thread or a direct chat.
type place struct {
	ID          string                `json:"id"`
	Type        discordgo.ChannelType `json:"type"`
	Guild       string                `json:"guild_id"`
	Parent      string                `json:"parent_id"`
	LastMessage string                `json:"last_message_id"`
}

func (m *message) position() int64 {
	n, _ := strconv.ParseInt(m.ID, 10, 64)
	return n
}

func senderOf(u discordgo.User) chat.Sender {
	return chat.Sender{ID: u.ID, Name: cmp.Or(u.GlobalName, u.Username)}
}

// take translates a message, unless it is the bot's or one of Discord's notices.
func (b *Bot) take(ctx context.Context, m *message, edited bool, receive chat.Receiver) error {
	body, self := m.body(), b.session.self
	if m.Author.ID == self || m.isNotice() || m.Flags&discordgo.MessageFlagsLoading != 0 || edited && body.Text == "" {
		return nil
	}
	if body.Empty() {
		body.Miss(fmt.Sprintf("message of type %d", m.Type))
	}
	text := body.Text
	out, found, err := b.from(ctx, m.Channel, m.Author, m.Member)
	if !found {
		return err
	}
	body.Fill(&out)
	out.ID, out.Handle, out.Time, out.Forwarded = m.ID, chat.MessageID(m.ID), m.Time, len(m.Forwards) > 0
	out.Bot = out.Bot || m.Webhook != ""
	if edited {
		out.ID, out.Time, out.Attachments, out.Edited = fmt.Sprintf("%s:edit:%x", m.ID, crc32.ChecksumIEEE([]byte(text))), *m.EditedAt, nil, true
	}
	if m.Type == discordgo.MessageTypeReply {
		out.Quote = &chat.Quote{}
	}
	if to := m.RepliesTo; to != nil && out.Quote != nil {
		quoted := to.body()
		quoted.Text = to.named(quoted.Text)
		out.Quote = &chat.Quote{Sender: senderOf(to.Author), Handle: chat.MessageID(to.ID), Own: to.Author.ID == self, Forwarded: len(to.Forwards) > 0}
		quoted.FillQuote(out.Quote)
	}
	role, err := b.mentionedRole(ctx, out.Space, m.Roles)
	if err != nil {
		return err
	}
	out.Mentioned = role != "" || out.Quote != nil && out.Quote.Own || slices.ContainsFunc(m.Mentions, func(u discordgo.User) bool { return u.ID == self })
	for _, name := range []string{"<@" + self + ">", "<@!" + self + ">", "<@&" + role + ">"} {
		if rest, ok := strings.CutPrefix(text, name); ok {
			text = cmp.Or(strings.TrimLeft(rest, ",: \n"), text)
		}
	}
	out.Text = m.named(text)
	return receive(ctx, out)
}

// from begins a message by someone in a channel. One that the bot cannot see is not found.
func (b *Bot) from(ctx context.Context, channel string, user discordgo.User, as *member) (m chat.Message, found bool, err error) {
	in, known := b.channels[channel]
	if !known {
		if err := b.read(ctx, "/channels/"+channel, &in); err != nil || in.ID == "" {
			return m, false, err
		}
		b.channels[channel] = in
	}
	m = chat.Message{Sender: senderOf(user), Bot: user.Bot, Group: in.Type != discordgo.ChannelTypeDM, Space: in.Guild, Address: chat.Address{Chat: in.ID}}
	if !m.Group {
		m.Address.Chat = user.ID
		b.located.Store(user.ID, in.ID)
		err = b.marks.Remember(in.ID)
		return m, err == nil, err
	}
	if (&discordgo.Channel{Type: in.Type}).IsThread() {
		m.Address = chat.Address{Chat: in.Parent, Thread: in.ID}
	}
	b.located.Store(in.ID, in.ID)
	if as == nil && !user.Bot {
		// A message from history comes without its sender's roles.
		as = b.members[in.Guild+user.ID]
		if as == nil {
			as = &member{}
			if err = b.read(ctx, "/guilds/"+in.Guild+"/members/"+user.ID, as); err == nil {
				b.members[in.Guild+user.ID] = as
			}
		}
	}
	if as != nil {
		m.Badges = as.Roles
	}
	return m, err == nil, err
}

// mentionedRole returns the role that Discord made for the bot, if it is among some. It
// has the bot's name, so people pick it as often as the bot.
func (b *Bot) mentionedRole(ctx context.Context, guild string, mentioned []string) (string, error) {
	if _, known := b.ownRoles[guild]; !known && len(mentioned) > 0 {
		var roles []struct {
			ID   string `json:"id"`
			Tags struct {
				Bot string `json:"bot_id"`
			} `json:"tags"`
		}
		if err := b.read(ctx, "/guilds/"+guild+"/roles", &roles); err != nil {
			return "", err
		}
		b.ownRoles[guild] = ""
		for _, role := range roles {
			if role.Tags.Bot == b.session.self {
				b.ownRoles[guild] = role.ID
			}
		}
	}
	if own := b.ownRoles[guild]; slices.Contains(mentioned, own) {
		return own, nil
	}
	return "", nil
}

// An interaction is a slash command or the press of a button.
type interaction struct {
	ID      string                    `json:"id"`
	Token   string                    `json:"token"`
	Type    discordgo.InteractionType `json:"type"`
	Channel string                    `json:"channel_id"`
	Member  *member                   `json:"member"`
	User    discordgo.User            `json:"user"`
	Data    struct {
		Name    string `json:"name"`
		Button  string `json:"custom_id"`
		Options []struct {
			Value string `json:"value"`
		} `json:"options"`
	} `json:"data"`
}

type response struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data *post                             `json:"data,omitempty"`
}

func (b *Bot) interact(ctx context.Context, i *interaction, receive chat.Receiver) error {
	if i.Type != discordgo.InteractionApplicationCommand && i.Type != discordgo.InteractionMessageComponent {
		return nil
	}
	if i.Member != nil {
		i.User = i.Member.User
	}
	m, found, err := b.from(ctx, i.Channel, i.User, i.Member)
	if !found {
		return err
	}
	m.ID, m.Time, m.Mentioned, m.Text = i.ID, time.Now(), true, i.Data.Button
	answer := response{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	if i.Type == discordgo.InteractionApplicationCommand {
		m.Text = "/" + i.Data.Name
		// The reply is an ordinary message, which outlasts a restart. This only ends the wait.
		answer = response{discordgo.InteractionResponseChannelMessageWithSource, newPost(escape(m.Text, nil))}
		answer.Data.Flags = discordgo.MessageFlagsEphemeral
		for _, option := range i.Data.Options {
			m.Text += " " + option.Value
		}
	}
	if err := receive(ctx, m); err != nil {
		return err
	}
	// After three seconds this fails, and the command still counts.
	_ = b.call(ctx, http.MethodPost, "/interactions/"+i.ID+"/"+i.Token+"/callback", answer, nil)
	return nil
}
